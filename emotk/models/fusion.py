"""Combining classifiers. Scores are shaped (utterances, streams, classes).

Only differences between a stream's classes count. What they have in common says how well the
speech suits the models at all, and that differs between training data and new speech.
"""

from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.models.held_out import balanced_weights
from emotk.models.linear import softmax
from emotk.settings import Settings, setting

_PRIOR_PRECISION = 0.1
_MOST_NEWTON_STEPS = 50
_LEAST_CLASS_SIZE = 3
_FAINT = 0.01


@dataclass(frozen=True)
class FusionSettings(Settings):
    method: str = setting(
        "logistic",
        "logistic gives calibrated probabilities, and is for held-out scores; regression is "
        "Neiberg's least squares.",
        choices=["logistic", "regression"],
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


def _regression(
    scores: Floats, truth: Integers, weights: Floats, settings: FusionSettings
) -> Floats:
    """Least squares onto class indicators (Neiberg et al. 2006, section 4.1)."""
    count = scores.shape[2]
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


def _newton(inputs: Floats, targets: Floats, weights: Floats) -> Floats:
    """The weights along the second axis of `inputs` that minimise the penalised log loss."""
    penalty = _PRIOR_PRECISION / len(inputs)

    def loss(trial: Floats) -> float:
        logs = np.log(softmax(trial @ inputs) + 1e-300)
        return float(penalty / 2 * trial @ trial - weights @ (targets * logs).sum(axis=1))

    found = np.zeros(inputs.shape[1])
    for _ in range(_MOST_NEWTON_STEPS):
        chances = softmax(found @ inputs)
        gradient = np.einsum("upc,uc->p", inputs, weights[:, None] * (chances - targets))
        roots = np.sqrt(weights[:, None] * chances)[:, None]
        spreads = (inputs - inputs @ chances[:, :, None]) * roots
        curvature = np.tensordot(spreads, spreads, ([0, 2], [0, 2])) + penalty * np.eye(len(found))
        step = np.linalg.solve(curvature, gradient + penalty * found)
        while loss(found - step) > loss(found):
            step /= 2
        found -= step
        if np.abs(step).max() < 1e-7:
            break
    return found


def _logistic(scores: Floats, truth: Integers, weights: Floats, settings: FusionSettings) -> Floats:
    """Multinomial logistic regression with a weight a stream and a constant a class.

    No weight is negative: a stream that seems worse than chance has met too little data, and to
    turn it round would make its decisions wrong. If all seem so, they count faintly and alike.
    """
    size, streams, count = scores.shape
    differences = _inputs(scores).reshape(scores.shape)
    spread = np.sqrt(np.einsum("u,usc->s", weights, differences**2) / count) + 1e-30
    differences /= spread[:, None]
    # Platt's soft targets keep the weights finite where the training scores are never wrong.
    doubt = 1 / (size + 2)
    targets = np.eye(count)[truth] * (1 - doubt) + doubt / count
    constants = np.eye(count)[: count * settings.intercept]
    repeated = np.broadcast_to(constants, (size, *constants.shape))
    # The one or two utterances of a tiny class cannot speak for a whole class.
    weights = weights * np.minimum(1, np.bincount(truth)[truth] / _LEAST_CLASS_SIZE)
    gains, offsets, used = np.full(streams, _FAINT), np.zeros(count), list(range(streams))
    while used:
        found = _newton(np.concatenate([differences[:, used], repeated], axis=1), targets, weights)
        if found[: len(used)].min() >= 0:
            gains[:] = 0
            gains[used], offsets = found[: len(used)], found[len(used) :] @ constants
            break
        del used[found[: len(used)].argmin()]
    return np.vstack([np.kron((gains / spread)[:, None], np.eye(count)), offsets])


def class_weights(truth: Integers, settings: FusionSettings) -> Floats:
    """For equal priors, each utterance weighs the inverse of its class's size."""
    return (
        balanced_weights(truth)
        if settings.priors == "equal"
        else np.full(len(truth), 1 / len(truth))
    )


def fit(scores: Floats, truth: Integers, settings: FusionSettings) -> Floats:
    """The matrix, shaped (streams × classes + 1, classes), that [scores, 1] is multiplied by."""
    method = _logistic if settings.method == "logistic" else _regression
    return method(scores, truth, class_weights(truth, settings), settings)


def combine(matrix: Floats, scores: Floats, method: str, odds: Floats | float = 1.0) -> Floats:
    """`odds` is each class's new prior over the one that the matrix was fitted for."""
    fused: Floats = _inputs(scores) @ matrix[:-1] + matrix[-1]
    return softmax(fused + np.log(odds)) if method == "logistic" else fused
