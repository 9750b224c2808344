"""Combining classifiers. Scores are shaped (utterances, streams, classes).

Only differences between a stream's classes count. What they have in common says how well the
speech suits the models at all, and that differs between training data and new speech.
"""

from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.settings import Settings, setting


@dataclass(frozen=True)
class FusionSettings(Settings):
    method: str = setting(
        "regression", "Least squares onto class indicators.", choices=["regression"]
    )
    priors: str = setting(
        "equal",
        "Equal priors favour average recall; those of the training data favour accuracy.",
        choices=["equal", "training"],
    )
    intercept: bool = setting(
        True,
        "Learn a constant for each class. From scores of the models' own training data it comes "
        "out against the rare classes.",
    )


def _inputs(scores: Floats) -> Floats:
    differences: Floats = scores - scores.mean(axis=2, keepdims=True)
    return differences.reshape(len(scores), -1)


def fit(scores: Floats, truth: Integers, settings: FusionSettings) -> Floats:
    """Multiple linear regression (Neiberg et al. 2006, section 4.1).

    The matrix, shaped (streams × classes + 1, classes), best maps [scores, 1] to class indicators.
    For equal priors each utterance is weighted by the inverse of its class's size.
    """
    count = scores.shape[2]
    weights = 1 / np.bincount(truth)[truth] if settings.priors == "equal" else np.ones(len(truth))
    weights /= weights.sum()
    inputs, targets = _inputs(scores), np.eye(count)[truth]
    priors = weights @ targets
    centre = weights @ inputs * settings.intercept
    spread = np.sqrt(weights @ (inputs - centre) ** 2)
    spread = np.where(spread > 1e-6 * np.abs(centre), spread, np.inf)
    root = np.sqrt(weights)[:, None]
    # Differences sum to zero, so one direction a stream holds only rounding, and must be left.
    slopes = np.linalg.lstsq(root * (inputs - centre) / spread, root * (targets - priors), 1e-5)[0]
    slopes /= spread[:, None]
    return np.vstack([slopes, priors - centre @ slopes])


def combine(matrix: Floats, scores: Floats) -> Floats:
    fused: Floats = _inputs(scores) @ matrix[:-1] + matrix[-1]
    return fused
