"""Calibration of probabilities: log loss, expected calibration error and reliability bins."""

from typing import Any

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.models.held_out import balanced_weights

_BINS = 10


def are_probabilities(scores: Floats) -> bool:
    """Whether each row sums to 1, allowing for scores that were rounded to two decimals."""
    slack = 0.005 * scores.shape[1]
    return bool(scores.min() >= 0 and np.abs(scores.sum(axis=1) - 1).max() <= slack)


def calibration(probabilities: Floats, truth: Integers) -> dict[str, Any]:
    """Log loss in nats, the mean top probability, and the expected calibration error.

    Each class has the same total weight. The error is the mean absolute difference between
    confidence and accuracy over ten bins.
    """
    weights = balanced_weights(truth)
    confidence, hits = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    of_truth = np.maximum(probabilities[np.arange(len(truth)), truth], 1e-15)
    bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
    mass, claimed, right = (
        np.bincount(bins, weights * each, _BINS) for each in (1, confidence, hits)
    )
    return {
        "log_loss": float(-weights @ np.log(of_truth)),
        "top_probability": float(claimed.sum()),
        "calibration_error": float(np.abs(claimed - right).sum()),
        "reliability": [
            {"confidence": c / m, "accuracy": r / m, "share": m}
            for m, c, r in zip(mass.tolist(), claimed.tolist(), right.tolist(), strict=True)
            if m
        ],
    }
