"""Adapting a linear classifier to new audio that has no labels.

A new channel or population adds a constant to each class's score. Removing the scores' mean would
mend that only if the classes were equally common: where most speech is neutral, it would call
neutral speech emotional. So the classes' shares are estimated first, from the shape of the cloud of
scores. The classifier then labels the audio in those shares, and learns from its own labels.

Weights are shaped (dimensions + 1, classes), and their last row is the constant.
"""

import numpy as np

from emotk.arrays import Floats
from emotk.models.linear import apply, softmax

_SEPARATION = 2.5
"""d: how far a class's own score stands out on unfamiliar audio, in deviations within a class."""
_DEGREES_OF_FREEDOM = 6
_DOMINANCES = (0.5, 0.87)
"""Besides equal shares, each class in turn may take this much before the rest is shared out."""
_EQUAL_SHARES_PRIOR = 0.8
_OFFSET_PRECISION = 3.0
_INDEPENDENT_UTTERANCES = 25
"""Utterances share speakers and the mixture is rough, so any number count as only this many."""

_ROUNDS, _PENALTY, _SHARPNESS = 3, 0.2, 3.0
_OWN_LABELS_WEIGHT = 2.0
_LEAST_CLASS_SIZE = 15
"""Own labels are worth learning from only where even the rarest class has more than this."""


def _mixture_moments(shares: Floats) -> tuple[float, Floats]:
    """σ and the mean of s = σ (d e_c + noise), for scores whose variances sum to 1."""
    count = len(shares)
    deviation = float(count - 1 + _SEPARATION**2 * (1 - shares @ shares)) ** -0.5
    return deviation, deviation * _SEPARATION * (shares - 1 / count)


def _fit_mixture(scores: Floats, shares: Floats) -> tuple[float, Floats]:
    """The mean log-likelihood and b of s = b + σ (d e_c + noise), with Student's t as noise."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    count = len(shares)
    corners = _SEPARATION * (np.eye(count) - 1 / count)

    def loss(parameters: Floats) -> float:
        log_deviation, offsets = parameters[0], parameters[1:]
        points = (scores - offsets) / np.exp(log_deviation)
        distances = (points**2).sum(axis=1, keepdims=True) - 2 * points @ corners
        distances += corners[0] @ corners[0]
        logs = -(_DEGREES_OF_FREEDOM + count - 1) / 2 * np.log1p(distances / _DEGREES_OF_FREEDOM)
        return float((count - 1) * log_deviation - logsumexp(logs, axis=1, b=shares).mean())

    deviation, mean = _mixture_moments(shares)
    start = np.r_[np.log(deviation), scores.mean(axis=0) - mean]
    bounds = [(start[0] - 2, start[0] + 2), *[(None, None)] * count]
    found = minimize(loss, start, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    return -found.fun, found.x[1:]


def estimate_shares(scores: Floats) -> Floats:
    """The posterior mean of the classes' shares. Small offsets are more likely than large ones."""
    count = scores.shape[1]
    scores = scores - scores.mean(axis=1, keepdims=True, dtype=np.float64)
    scores = scores / np.sqrt(scores.var(axis=0).sum())
    uneven = [each * np.eye(count) + (1 - each) / count for each in _DOMINANCES]
    candidates = np.vstack([np.full(count, 1 / count), *uneven])
    priors = np.full(len(candidates), (1 - _EQUAL_SHARES_PRIOR) / (len(candidates) - 1))
    priors[0] = _EQUAL_SHARES_PRIOR
    evidence = min(len(scores), _INDEPENDENT_UTTERANCES)
    fits = [_fit_mixture(scores, each) for each in candidates]
    logs = np.array([evidence * fit - _OFFSET_PRECISION * b @ b for fit, b in fits])
    shares: Floats = softmax((logs + np.log(priors))[None])[0] @ candidates
    return shares


def _posteriors_in(shares: Floats, logits: Floats) -> Floats:
    """Posteriors whose mean is `shares`, by Sinkhorn's iteration."""
    for _ in range(100):
        logits = logits + np.log(shares / softmax(logits).mean(axis=0))
    return softmax(logits)


def _spread(scores: Floats) -> float:
    return float(np.sqrt(scores.var(axis=0).mean())) + 1e-30


def self_train(weights: Floats, vectors: Floats, shares: Floats) -> Floats:
    """New weights, whose scores have the old ones' spread. The vectors' variances sum to 1.

    Each round fits ridge regression to the current posteriors P, and takes each utterance's new
    score from a fit without it: P - α / diag(K⁻¹), with K = XXᵀ + λI and α = K⁻¹P.
    """
    size, count = len(vectors), len(shares)
    weights = weights - weights.mean(axis=1, keepdims=True)
    mean = vectors.mean(axis=0)
    centred = vectors - mean
    inverse = np.linalg.inv(centred @ centred.T + _PENALTY * np.eye(size))
    old = apply(weights, vectors)
    current = old = old - old.mean(axis=0)
    own_weight = _OWN_LABELS_WEIGHT * count * max(0, shares.min() - _LEAST_CLASS_SIZE / size)
    for _ in range(_ROUNDS):
        targets = _posteriors_in(shares, _SHARPNESS * current / _spread(current)) - shares
        duals = inverse @ targets
        left_out = targets - duals / np.diag(inverse)[:, None]
        gain = own_weight * _spread(old) / _spread(left_out)
        current = old + gain * left_out
    learned = centred.T @ duals.astype(centred.dtype)
    slopes = (weights[:-1] + gain * learned) * (_spread(old) / _spread(current))
    expected = np.sqrt(count) * _spread(old) * _mixture_moments(shares)[1]
    return np.vstack([slopes, expected - mean @ slopes])
