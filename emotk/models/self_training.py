"""Unsupervised domain adaptation, given the class priors: logit offsets and self-training.

A new channel or population adds a constant to each class's score. The scores alone cannot tell such
an offset from a class that is common, so the shares must come from the user.
"""

import numpy as np

from emotk.arrays import Floats
from emotk.models.correction import LinearMap
from emotk.models.linear import softmax

_ROUNDS, _PENALTY, _INVERSE_TEMPERATURE = 3, 0.2, 3.0
_PSEUDO_LABEL_WEIGHT = 2.0
_MIN_CLASS_SIZE = 15
"""Pseudo-labels are used only if the rarest class is expected to have more utterances than this."""


def false_alarm_offsets(logits: Floats, calm_class: int, shares: Floats) -> Floats:
    """Logit offsets ≤ 0 that limit each class's false-alarm rate on calm speech to its share.

    The offset is minus the (1 - share) quantile of the class's log odds against `calm_class`. Real
    emotion lengthens that upper tail, so the lower one, mirrored in the median, is used if shorter.
    """
    offsets = np.zeros(len(shares))
    for at, log_odds in enumerate((logits - logits[:, [calm_class]]).T):
        lower, median, upper = np.quantile(log_odds, [shares[at], 0.5, 1 - shares[at]])
        offsets[at] = -max(0, min(upper, 2 * median - lower))
    return offsets


def _prior_matching_offsets(shares: Floats, logits: Floats) -> Floats:
    """Offsets under which the mean posterior is `shares`, by Sinkhorn's iteration."""
    offsets = np.zeros(len(shares))
    for _ in range(100):
        offsets += np.log(shares / softmax(logits + offsets).mean(axis=0))
    return offsets


def _spread(scores: Floats) -> float:
    return float(np.sqrt(scores.var(axis=0).mean())) + 1e-30


def self_train(old_logits: Floats, vectors: Floats, shares: Floats) -> LinearMap:
    """Self-training on soft pseudo-labels with the priors `shares`. Logits keep their variance.

    Each round fits ridge regression to the current posteriors P, and takes its leave-one-out
    predictions as the new scores: P - α / diag(K⁻¹), with K = XXᵀ + λI and α = K⁻¹P.
    `vectors` must be scaled to a total variance of 1.
    """
    size, count = old_logits.shape
    centring, mean = np.eye(count) - 1 / count, vectors.mean(axis=0)
    centred, old_mean = vectors - mean, old_logits.mean(axis=0) @ centring
    inverse = np.linalg.inv(centred @ centred.T + _PENALTY * np.eye(size))
    current = old = old_logits @ centring - old_mean
    pseudo_weight = _PSEUDO_LABEL_WEIGHT * count * max(0, shares.min() - _MIN_CLASS_SIZE / size)
    for _ in range(_ROUNDS):
        sharpened = _INVERSE_TEMPERATURE * current / _spread(current)
        targets = softmax(sharpened + _prior_matching_offsets(shares, sharpened)) - shares
        duals = inverse @ targets
        left_out = targets - duals / np.diag(inverse)[:, None]
        gain = pseudo_weight * _spread(old) / _spread(left_out)
        current = old + gain * left_out
    scale = _spread(old) / _spread(current)
    slopes = scale * gain * centred.T @ duals.astype(centred.dtype)
    offsets = _prior_matching_offsets(shares, scale * current) - scale * old_mean - mean @ slopes
    return LinearMap(scale * centring, slopes, offsets)
