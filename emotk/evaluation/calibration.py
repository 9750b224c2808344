"""How far scores can be taken as probabilities."""

from typing import Any

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.models.held_out import balanced_weights

_BINS = 10


def are_probabilities(scores: Floats) -> bool:
    """Decimals that a spreadsheet has cut may leave each row's sum a little off."""
    slack = 0.005 * scores.shape[1]
    return bool(scores.min() >= 0 and np.abs(scores.sum(axis=1) - 1).max() <= slack)


def calibration(probabilities: Floats, truth: Integers) -> dict[str, Any]:
    """Log loss in nats, the mean top probability, and the expected calibration error.

    Classes weigh alike. The error is the mean gap between confidence and accuracy over ten bins.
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
