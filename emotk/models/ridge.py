"""Class-balanced ridge regression onto class indicators, with a penalty chosen on held-out folds.

It works on the smaller Gram matrix, of utterances or of dimensions, and reads the vectors a chunk
at a time. So memory is one such matrix, however large the other side is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.models.cholesky import STRIP_ROWS, Cholesky, add_products, zero_strips
from emotk.models.held_out import balanced_weights, best_held_out

PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
"""For vectors whose mean squared length is 1."""
_CHUNK_VALUES = 2**22

Rows = Callable[[Integers], Floats]
"""Gives the vectors with these numbers."""


@dataclass(frozen=True)
class Fit:
    weights: Floats
    """(dimensions + 1, classes); the last row is the constant."""
    penalty: float
    held_out: Floats
    """Each utterance's scores from a model that was fitted without its fold."""


class _Problem:
    """Plain ridge regression on rows that have a constant appended and are scaled by √weight."""

    def __init__(self, rows: Rows, width: int, truth: Integers) -> None:
        count = int(truth.max()) + 1
        self.rows, self.width = rows, width + 1
        self.roots = np.sqrt(balanced_weights(truth) * len(truth)).astype(np.float32)[:, None]
        self.targets = (np.eye(count, dtype=np.float32)[truth] - 1 / count) * self.roots
        self.everything = np.arange(len(truth))

    def chunks(self, numbers: Integers) -> Iterator[tuple[Integers, Floats]]:
        size = min(STRIP_ROWS, _CHUNK_VALUES // self.width + 1)
        for part in np.split(numbers, range(size, len(numbers), size)):
            constant = np.ones((len(part), 1), np.float32)
            yield part, np.hstack([self.rows(part), constant]) * self.roots[part]


class _ByUtterances(_Problem):
    def __init__(self, rows: Rows, width: int, truth: Integers) -> None:
        super().__init__(rows, width, truth)
        self._gram = [
            np.hstack([chunk @ other.T for _, other in self.chunks(self.everything[part[0] :])])
            for part, chunk in self.chunks(self.everything)
        ]

    def _held_out(self, folds: Sequence[Integers], penalty: float) -> Floats:
        """A fold's errors without it are its duals, over its block of the inverse."""
        factor, scores = Cholesky(self._gram, penalty), self.targets.copy()
        duals = factor.solve(self.targets)
        for fold in folds:
            root = factor.half_solve(self.everything[:, None] == fold)
            scores[fold] -= np.linalg.solve(root.T @ root, duals[fold])
        return scores

    def held_out(self, folds: Sequence[Integers], penalties: Sequence[float]) -> Floats:
        return np.stack([self._held_out(folds, each) for each in penalties])

    def weights(self, penalty: float) -> Floats:
        duals = Cholesky(self._gram, penalty).solve(self.targets)
        total: Floats = np.sum(
            [chunk.T @ duals[part] for part, chunk in self.chunks(self.everything)], 0
        )
        return total


class _ByDimensions(_Problem):
    def __init__(self, rows: Rows, width: int, truth: Integers) -> None:
        super().__init__(rows, width, truth)
        self._gram = zero_strips(self.width)
        self._products = np.zeros((self.width, self.targets.shape[1]))
        self._add(self.everything, 1.0)

    def _add(self, numbers: Integers, sign: float) -> None:
        for part, chunk in self.chunks(numbers):
            add_products(self._gram, sign * chunk, chunk)
            self._products += sign * (chunk.T @ self.targets[part])

    def held_out(self, folds: Sequence[Integers], penalties: Sequence[float]) -> Floats:
        scores = np.empty((len(penalties), *self.targets.shape), np.float32)
        for fold in folds:
            self._add(fold, -1.0)
            weights = np.stack([self.weights(each) for each in penalties])
            self._add(fold, 1.0)
            for part, chunk in self.chunks(fold):
                scores[:, part] = chunk @ weights
        return scores

    def weights(self, penalty: float) -> Floats:
        return Cholesky(self._gram, penalty).solve(self._products)


def fit(
    rows: Rows, width: int, truth: Integers, folds: Integers, penalties: Sequence[float]
) -> Fit:
    problem = (_ByUtterances if len(truth) <= width else _ByDimensions)(rows, width, truth)
    members = [np.flatnonzero(folds == number) for number in np.unique(folds)]
    scores = problem.held_out(members, penalties) / problem.roots
    best = best_held_out(scores, truth)
    return Fit(problem.weights(penalties[best]), penalties[best], scores[best])
