"""Class-balanced multinomial logistic regression on many sparse inputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.models.held_out import balanced_weights
from emotk.models.linear import apply, softmax

_MOST_STEPS = 200
_TOLERANCE = 1e-4
"""Of the loss: the gain that a step must promise."""


def _conjugate_gradients(times: Callable[[Floats], Floats], right: Floats) -> Floats:
    """Solve `times(x) = right` roughly, which is all that a Newton step needs."""
    solution, left, direction = np.zeros_like(right), right.copy(), right.copy()
    size = first_size = np.vdot(left, left)
    for _ in range(_MOST_STEPS):
        if size <= 0.01 * first_size:
            break
        bent = times(direction)
        length = size / np.vdot(direction, bent)
        solution += length * direction
        left -= length * bent
        size, last_size = np.vdot(left, left), size
        direction = left + size / last_size * direction
    return solution


def fit(vectors: Any, truth: Integers, penalty: float, start: Floats) -> Floats:
    """Weights shaped as `start`, (inputs + 1, classes), by Newton's method."""
    shares, targets = balanced_weights(truth)[:, None] * len(truth), np.eye(start.shape[1])[truth]

    def loss_at(weights: Floats) -> tuple[float, Floats]:
        chances = softmax(apply(weights, vectors))
        surprise = -np.vdot(shares * targets, np.log(chances + 1e-300))
        return float(surprise + penalty / 2 * np.vdot(weights[:-1], weights[:-1])), chances

    def pulled_back(weights: Floats, errors: Floats) -> Floats:
        errors *= shares
        return np.vstack([vectors.transposed() @ errors + penalty * weights[:-1], errors.sum(0)])

    def curvature(chances: Floats, direction: Floats) -> Floats:
        changes = apply(direction, vectors) * chances
        return pulled_back(direction, changes - chances * changes.sum(axis=1, keepdims=True))

    weights, (loss, chances) = start, loss_at(start)
    for _ in range(_MOST_STEPS):
        gradient = pulled_back(weights, chances - targets)
        if np.abs(gradient).max() < 1e-6:
            break
        step = _conjugate_gradients(partial(curvature, chances), gradient)
        while (found := loss_at(weights - step))[0] > loss:
            step /= 2
        weights, (loss, chances) = weights - step, found
        if np.vdot(step, gradient) < _TOLERANCE * loss:
            break
    return weights
