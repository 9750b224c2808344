"""How sure the figures are, and how far the scores can be taken as probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk.arrays import Floats, Integers

_DRAWS = 2000
_BINS = 10


def _resampled(groups: Integers, truth: Integers, hits: Floats) -> dict[str, Floats]:
    """Accuracy and average recall of test sets that are drawn, group by group, from this one."""
    cells = np.zeros((2, int(groups.max()) + 1, int(truth.max()) + 1))
    np.add.at(cells[0], (groups, truth), hits)
    np.add.at(cells[1], (groups, truth), 1)
    # Groups that count alike are drawn as one, so many single utterances cost no more than a few.
    kinds, sizes = np.unique(cells.transpose(1, 0, 2), axis=0, return_counts=True)
    draws = np.random.default_rng(0).multinomial(sizes.sum(), sizes / sizes.sum(), _DRAWS)
    right, support = np.einsum("dk,kjc->jdc", draws, kinds)
    recall = (right / np.maximum(support, 1)).sum(axis=1) / (support > 0).sum(axis=1)
    return {"accuracy": right.sum(axis=1) / support.sum(axis=1), "uar": recall}


def intervals(speakers: Sequence[str], truth: Integers, hits: Floats) -> dict[str, Any]:
    """95% percentile-bootstrap intervals, over speakers if there are several, else utterances.

    `hits` is 1 for each right decision; for a paired comparison, the difference of two systems'.
    """
    by_speaker = "" not in speakers and len(set(speakers)) > 1
    groups = np.unique(speakers, return_inverse=True)[1] if by_speaker else np.arange(len(truth))
    found = _resampled(groups, truth, hits)
    limits = {name: np.quantile(each, [0.025, 0.975]).tolist() for name, each in found.items()}
    return {**limits, "resampled": "speakers" if by_speaker else "utterances"}


def are_probabilities(scores: Floats) -> bool:
    return bool(scores.min() >= 0 and np.abs(scores.sum(axis=1) - 1).max() < 1e-3)


def calibration(probabilities: Floats, truth: Integers, weights: Floats) -> dict[str, Any]:
    """Log loss in nats, and the expected calibration error over ten bins of confidence."""
    confidence, hits = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    of_truth = np.maximum(probabilities[np.arange(len(truth)), truth], 1e-15)
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    mass, claimed, right = (
        np.bincount(bins, weights * each, _BINS) for each in (1, confidence, hits)
    )
    return {
        "log_loss": float(-weights @ np.log(of_truth)),
        "calibration_error": float(np.abs(claimed - right).sum()),
        "reliability": [
            {"confidence": c / m, "accuracy": r / m, "share": m}
            for m, c, r in zip(mass.tolist(), claimed.tolist(), right.tolist(), strict=True)
            if m
        ],
    }
