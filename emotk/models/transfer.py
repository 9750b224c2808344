"""Supervised adaptation of a linear classifier from a few labels, perhaps of other classes.

With S the old scores and A the map from old classes to new ones of the same name, the class
indicators Y are modelled as τ S A + f, where f is ridge regression on the vectors, on S and on a
constant. τ is the old model's weight. Through S, a new or merged class can draw on any old one.
"""

import numpy as np

from emotk.arrays import Booleans, Floats, Integers
from emotk.models.correction import LinearMap
from emotk.models.held_out import balanced_weights
from emotk.models.linear import softmax

_OLD_WEIGHTS, _PENALTIES = (0.0, 0.5, 1.0, 1.3), (0.3, 1.0, 3.0)
_SCORE_SPREAD = 0.3
"""The old scores are brought to this deviation, about that of a good fit to the indicators."""
_SCORE_KERNEL_WEIGHT = 0.3


def _model_posterior(candidates: Floats, targets: Floats, weights: Floats) -> Floats:
    """P(candidate) ∝ (1 - r²)^(-n/2), where its held-out scores correlate r with n targets."""

    def product(first: Floats, second: Floats) -> Floats:
        return (first * second).sum(axis=-1) @ weights + 1e-30

    lengths = np.sqrt(product(candidates, candidates) * product(targets, targets))
    correlations = (product(candidates, targets) / lengths).clip(0, 0.9999)
    effective_size = 1 / (weights @ weights)
    return softmax(-effective_size / 2 * np.log1p(-(correlations[None] ** 2)))[0]


def _fit(
    old: Floats, gram: Floats, truth: Integers, folds: Integers, class_map: Floats
) -> LinearMap:
    """Bayesian model averaging over τ and the penalty, by the likelihood on held-out folds.

    With few labels that is steadier than taking the best. The leave-fold-out residuals are
    (K⁻¹)_ff⁻¹ α_f, for α = K⁻¹ (Y - τ S A). The map is in dual form: its slopes are α, and
    apply to a vector's products with the training vectors.
    """
    count, weights = class_map.shape[1], balanced_weights(truth)
    old_mean = weights @ old
    scale = _SCORE_SPREAD / (np.sqrt(weights @ (old - old_mean) ** 2).mean() + 1e-30)
    scores = (old - old_mean) * scale
    base = weights @ np.eye(count)[truth]
    targets = np.eye(count)[truth] - base
    residuals = np.stack([targets - each * scores @ class_map for each in _OLD_WEIGHTS])
    kernel = gram + _SCORE_KERNEL_WEIGHT * scores @ scores.T + 1

    all_duals, errors = [], []
    for penalty in _PENALTIES:
        inverse = np.linalg.inv(kernel + np.diag(penalty / (len(truth) * weights)))
        all_duals.append(inverse @ residuals)
        errors.append(np.empty_like(residuals))
        for fold in (folds == each for each in np.unique(folds)):
            block = np.linalg.inv(inverse[np.ix_(fold, fold)])
            errors[-1][:, fold] = block @ all_duals[-1][:, fold]
    shares = _model_posterior(targets - np.concatenate(errors), targets, weights)

    old_weight = shares @ np.tile(_OLD_WEIGHTS, len(_PENALTIES))
    duals = np.tensordot(shares, np.concatenate(all_duals), 1)
    mixing = class_map * old_weight + _SCORE_KERNEL_WEIGHT * scores.T @ duals
    offsets = base + duals.sum(axis=0) - scale * old_mean @ mixing
    return LinearMap(scale * mixing, duals, offsets)


def transfer(
    old_logits: Floats, vectors: Floats, truth: Integers, folds: Integers, class_map: Floats
) -> tuple[LinearMap, Floats]:
    """The adapted map, and each utterance's held-out scores from nested cross-validation.

    `class_map` is A, shaped (old classes, new classes). The vectors' variances sum to about 1.
    An utterance whose `truth` is -1 is scored, but not learned from.
    """
    centring, mean = np.eye(len(class_map)) - 1 / len(class_map), vectors.mean(axis=0)
    old, centred = old_logits @ centring, vectors - mean
    gram = centred @ centred.T

    def fit_to(rows: Booleans) -> LinearMap:
        # With two folds, one is left, and its utterances are held out in turn.
        inner = folds[rows] if np.ptp(folds[rows]) else np.arange(rows.sum())
        return _fit(old[rows], gram[np.ix_(rows, rows)], truth[rows], inner, class_map)

    held_out, is_known = np.zeros((len(truth), class_map.shape[1])), truth >= 0
    for fold in (folds == each for each in np.unique(folds)):
        fit = fit_to(rest := ~fold & is_known)
        products = gram[np.ix_(fold, rest)]
        held_out[fold] = old[fold] @ fit.mixing + products @ fit.slopes + fit.offsets
    fit = fit_to(is_known)
    slopes = centred[is_known].T @ fit.slopes.astype(centred.dtype)
    return LinearMap(centring @ fit.mixing, slopes, fit.offsets - mean @ slopes), held_out
