"""Combining classifiers by multiple linear regression (Neiberg et al. 2006, section 4.1)."""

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


def fit(scores: Floats, classes: Integers, count: int, settings: FusionSettings) -> Floats:
    """The matrix, shaped (inputs + 1, count), that best maps [scores, 1] to class indicators.

    For equal priors each row is weighted by the inverse of its class's size.
    """
    sizes = np.bincount(classes, minlength=count)
    weights = 1 / sizes[classes] if settings.priors == "equal" else np.ones(len(classes))
    weights /= weights.sum()
    targets = np.eye(count)[classes]
    centre = weights @ scores
    spread = np.sqrt(weights @ (scores - centre) ** 2)
    spread = np.where(spread > 1e-9 * np.abs(centre), spread, 1.0)
    root = np.sqrt(weights)[:, None]
    # Scores that sum to a constant are collinear but for rounding, which must not be fitted.
    slopes = np.linalg.lstsq(root * (scores - centre) / spread, root * targets, rcond=1e-5)[0]
    slopes /= spread[:, None]
    return np.vstack([slopes, weights @ targets - centre @ slopes])


def combine(matrix: Floats, scores: Floats) -> Floats:
    fused: Floats = scores @ matrix[:-1] + matrix[-1]
    return fused
