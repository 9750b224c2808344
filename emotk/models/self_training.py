"""Adapting a classifier to new audio that has no labels, given the shares of its classes.

A new channel or population adds a constant to each class's score. The scores alone cannot tell such
an offset from a class that is common, so the shares must come from the user.
"""

import numpy as np

from emotk.arrays import Floats
from emotk.models.correction import LinearMap
from emotk.models.linear import softmax

_ROUNDS, _PENALTY, _SHARPNESS = 3, 0.2, 3.0
_OWN_LABELS_WEIGHT = 2.0
_LEAST_CLASS_SIZE = 15
"""Own labels are worth learning from only where even the rarest class has more than this."""


def calming_offsets(logits: Floats, calm_class: int, shares: Floats) -> Floats:
    """The least that each emotion's logit must fall for it to win no more than its share of calm
    speech. None rises, so no emotion is invented.

    Real emotion lengthens the upper tail of an emotion's log odds. So where the lower tail,
    mirrored in the median, is the shorter, it stands for the upper tail of the calm speech.
    """
    offsets = np.zeros(len(shares))
    for at, log_odds in enumerate((logits - logits[:, [calm_class]]).T):
        lower, median, upper = np.quantile(log_odds, [shares[at], 0.5, 1 - shares[at]])
        offsets[at] = -max(0, min(upper, 2 * median - lower))
    return offsets


def _offsets_for(shares: Floats, logits: Floats) -> Floats:
    """Offsets under which the mean posterior is `shares`, by Sinkhorn's iteration."""
    offsets = np.zeros(len(shares))
    for _ in range(100):
        offsets += np.log(shares / softmax(logits + offsets).mean(axis=0))
    return offsets


def _spread(scores: Floats) -> float:
    return float(np.sqrt(scores.var(axis=0).mean())) + 1e-30


def self_train(old_logits: Floats, vectors: Floats, shares: Floats) -> LinearMap:
    """Label the audio in these shares, and learn from those labels. The logits keep their spread.

    Each round fits ridge regression to the current posteriors P, and takes each utterance's new
    score from a fit without it: P - α / diag(K⁻¹), with K = XXᵀ + λI and α = K⁻¹P.
    The vectors' variances sum to 1.
    """
    size, count = old_logits.shape
    centring, mean = np.eye(count) - 1 / count, vectors.mean(axis=0)
    centred, old_mean = vectors - mean, old_logits.mean(axis=0) @ centring
    inverse = np.linalg.inv(centred @ centred.T + _PENALTY * np.eye(size))
    current = old = old_logits @ centring - old_mean
    own_weight = _OWN_LABELS_WEIGHT * count * max(0, shares.min() - _LEAST_CLASS_SIZE / size)
    for _ in range(_ROUNDS):
        sharpened = _SHARPNESS * current / _spread(current)
        targets = softmax(sharpened + _offsets_for(shares, sharpened)) - shares
        duals = inverse @ targets
        left_out = targets - duals / np.diag(inverse)[:, None]
        gain = own_weight * _spread(old) / _spread(left_out)
        current = old + gain * left_out
    scale = _spread(old) / _spread(current)
    slopes = scale * gain * centred.T @ duals.astype(centred.dtype)
    offsets = _offsets_for(shares, scale * current) - scale * old_mean - mean @ slopes
    return LinearMap(scale * centring, slopes, offsets)
