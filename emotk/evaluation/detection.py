"""One class against the rest: AUC, the precision-recall curve, and thresholds on it."""

import math
from typing import Any

import numpy as np

from emotk.arrays import Booleans, Floats

_CURVE_POINTS = 100


def margins(scores: Floats) -> Floats:
    """Each class's score minus the highest score of any other class.

    Log-likelihoods have an offset for each utterance, so only margins can share a threshold.
    """
    finite = np.maximum(scores, -1e30)
    second, best = np.sort(finite, axis=1)[:, -2:].T[..., None]
    return finite - np.where(finite == best, second, best)


def _threshold(accepted: float, rejected: float) -> float:
    """A number of few decimals that is at most `accepted`, and above `rejected`."""
    rounded = (math.floor(accepted * 10**digits) / 10**digits for digits in range(2, 17))
    return next((each for each in rounded if rejected < each <= accepted), accepted)


def detect(
    scores: Floats, is_target: Booleans, min_precision: float, min_recall: float
) -> dict[str, Any]:
    """AUC and operating points, where an utterance is accepted if its score reaches a threshold.

    `for_precision` is the point of most recall that has `min_precision`, or None if there is
    none; `for_recall` is the point of most precision that has `min_recall`.
    """
    order = np.argsort(-scores)
    ranked = np.append(scores[order], -np.inf)
    ends = np.flatnonzero(ranked[:-1] > ranked[1:])  # the last of each run of equal scores
    hits = np.cumsum(is_target[order])[ends]
    false_alarms = ends + 1 - hits
    precision, recall = hits / (ends + 1), hits / is_target.sum()
    gained = np.diff(recall, prepend=0)

    def point(allowed: Booleans, worth: Floats) -> dict[str, float] | None:
        if not allowed.any():
            return None
        at = int(np.where(allowed, worth, -1).argmax())
        return {
            "threshold": _threshold(*ranked[ends[at] : ends[at] + 2].tolist()),
            "precision": float(precision[at]),
            "recall": float(recall[at]),
        }

    # The trapezoids under the ROC curve; a tie between a target and another counts a half.
    area = np.diff(false_alarms, prepend=0) @ (recall - gained / 2)
    shown = np.searchsorted(recall, np.linspace(0, recall[-1], _CURVE_POINTS + 1)[1:])
    return {
        "auc": float(area / (~is_target).sum()),
        "average_precision": float(gained @ precision),
        "for_precision": point(precision >= min_precision, recall),
        "for_recall": point(recall >= min_recall, precision),
        "curve": [[round(recall[at], 4), round(precision[at], 4)] for at in sorted({*shown})],
    }
