"""Metrics from a confusion matrix, whose rows are the truth and whose columns are decisions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk.arrays import Floats
from emotk.evaluation.bootstrap import ratio


def _harmonic_mean(first: Any, second: Any) -> Any:
    return ratio(2 * first * second, first + second)


def _by_class(confusion: Floats) -> tuple[Floats, Floats, Floats]:
    """Support, precision and recall. An extra last column counts utterances with no decision."""
    support, right = confusion.sum(axis=1), confusion.diagonal()
    return support, ratio(right, confusion.sum(axis=0)[: len(right)]), ratio(right, support)


def summary(confusion: Floats) -> dict[str, float]:
    """Averages cover the classes that occur in the truth.

    `f1` is Neiberg's, from average precision and average recall; `macro_f1` is the usual mean
    of each class's F1.
    """
    support, precision, recall = _by_class(confusion)
    precision, recall = precision[support > 0], recall[support > 0]
    return {
        "accuracy": float(confusion.trace() / support.sum()),
        "uar": float(recall.mean()),
        "precision": float(precision.mean()),
        "f1": float(_harmonic_mean(precision.mean(), recall.mean())),
        "macro_f1": float(_harmonic_mean(precision, recall).mean()),
    }


def per_class(confusion: Floats, classes: Sequence[str]) -> dict[str, dict[str, float]]:
    support, precision, recall = _by_class(confusion)
    f1 = _harmonic_mean(precision, recall)
    return {
        name: {
            "count": int(support[at]),
            "precision": float(precision[at]),
            "recall": float(recall[at]),
            "f1": float(f1[at]),
        }
        for at, name in enumerate(classes)
        if support[at]
    }


def random_baseline(confusion: Floats, priors: Floats) -> dict[str, float]:
    """What guessing in proportion to `priors` is expected to score on the same test."""
    return summary(np.outer(confusion.sum(axis=1), priors / priors.sum()))


def cohen_kappa(first: Sequence[str], second: Sequence[str]) -> float:
    """Agreement of two labellers beyond chance. It is NaN if both always say the same thing."""
    names, codes = np.unique([first, second], return_inverse=True)
    ours, theirs = codes.reshape(2, -1)
    shares = [np.bincount(each, minlength=len(names)) / len(each) for each in (ours, theirs)]
    chance = float(shares[0] @ shares[1])
    return (float(np.mean(ours == theirs)) - chance) / (1 - chance) if chance < 1 else np.nan
