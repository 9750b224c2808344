"""Class-balanced ridge regression onto class indicators, with a penalty chosen on held-out folds.

It works on the smaller Gram matrix, of utterances or of dimensions, and reads the vectors a chunk
at a time. So memory is three such matrices, however large the other side is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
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


def _solve(gram: Floats, penalty: float, right: Floats) -> Floats:
    from scipy.linalg import cho_factor, cho_solve

    matrix = gram.copy(order="F")
    # The second term keeps float32 rounding from making the matrix indefinite.
    matrix[np.diag_indices(len(matrix))] += penalty + 1e-6 * gram.diagonal().max()
    factor = cho_factor(matrix, lower=True, overwrite_a=True, check_finite=False)
    solution: Floats = cho_solve(factor, right.astype(np.float32), check_finite=False)
    return solution


class _Problem:
    """Plain ridge regression on rows that have a constant appended and are scaled by √weight."""

    def __init__(self, rows: Rows, width: int, truth: Integers) -> None:
        count = int(truth.max()) + 1
        self.rows, self.width = rows, width + 1
        self.roots = np.sqrt(balanced_weights(truth) * len(truth)).astype(np.float32)[:, None]
        self.targets = (np.eye(count, dtype=np.float32)[truth] - 1 / count) * self.roots
        self.everything = np.arange(len(truth))

    def chunks(self, numbers: Integers) -> Iterator[tuple[Integers, Floats]]:
        for part in np.array_split(numbers, len(numbers) * self.width // _CHUNK_VALUES + 1):
            yield (
                part,
                np.hstack([self.rows(part), np.ones((len(part), 1), "f4")]) * self.roots[part],
            )


class _ByUtterances(_Problem):
    def __init__(self, rows: Rows, width: int, truth: Integers) -> None:
        super().__init__(rows, width, truth)
        self._gram = np.empty((len(truth), len(truth)), np.float32)
        for ours, chunk in self.chunks(self.everything):
            here = slice(ours[0], ours[-1] + 1)
            self._gram[here, here] = chunk @ chunk.T
            for theirs, other in self.chunks(self.everything[: ours[0]]):
                self._gram[here, theirs] = chunk @ other.T
                self._gram[theirs, here] = self._gram[here, theirs].T

    def held_out(self, fold: Integers, penalties: Sequence[float]) -> Floats:
        kept = np.setdiff1d(self.everything, fold)
        gram, across = self._gram[kept][:, kept], self._gram[fold][:, kept]
        return np.stack([across @ _solve(gram, each, self.targets[kept]) for each in penalties])

    def weights(self, penalty: float) -> Floats:
        duals = _solve(self._gram, penalty, self.targets)
        total: Floats = np.sum(
            [chunk.T @ duals[part] for part, chunk in self.chunks(self.everything)], 0
        )
        return total


class _ByDimensions(_Problem):
    def __init__(self, rows: Rows, width: int, truth: Integers) -> None:
        super().__init__(rows, width, truth)
        self._gram = np.zeros((self.width, self.width), np.float32, order="F")
        self._products = self._add(self._gram, self.everything, 1.0)

    def _add(self, gram: Floats, numbers: Integers, sign: float) -> Floats:
        """Add these rows to the lower triangle of `gram`; give their products with the targets."""
        from scipy.linalg.blas import ssyrk

        products = np.zeros((self.width, self.targets.shape[1]))
        for part, chunk in self.chunks(numbers):
            ssyrk(sign, chunk.T, 1.0, gram, lower=True, overwrite_c=True)
            products += sign * (chunk.T @ self.targets[part])
        return products

    def held_out(self, fold: Integers, penalties: Sequence[float]) -> Floats:
        gram = self._gram.copy(order="F")
        products = self._products + self._add(gram, fold, -1.0)
        weights = np.stack([_solve(gram, each, products) for each in penalties])
        return np.concatenate([chunk @ weights for _, chunk in self.chunks(fold)], axis=1)

    def weights(self, penalty: float) -> Floats:
        return _solve(self._gram, penalty, self._products)


def fit(
    rows: Rows, width: int, truth: Integers, folds: Integers, penalties: Sequence[float]
) -> Fit:
    problem = (_ByUtterances if len(truth) <= width else _ByDimensions)(rows, width, truth)
    scores = np.empty((len(penalties), *problem.targets.shape), np.float32)
    for number in np.unique(folds):
        fold = np.flatnonzero(folds == number)
        scores[:, fold] = problem.held_out(fold, penalties) / problem.roots[fold]
    best = best_held_out(scores, truth)
    return Fit(problem.weights(penalties[best]), penalties[best], scores[best])
