"""Class-balanced ridge regression onto class indicators, with a penalty chosen on held-out folds.

It works on the smaller Gram matrix, of utterances or of dimensions, and reads the vectors a chunk
at a time. So memory is one such matrix, however large the other side is.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.models.held_out import balanced_weights, best_held_out

PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
"""For vectors whose mean squared length is 1."""
_CHUNK_VALUES = 2**22
_STRIP = 256

Rows = Callable[[Integers], Floats]
"""Gives the vectors with these numbers."""


@dataclass(frozen=True)
class Fit:
    weights: Floats
    """(dimensions + 1, classes); the last row is the constant."""
    penalty: float
    held_out: Floats
    """Each utterance's scores from a model that was fitted without its fold."""


class _Gram:
    """A symmetric matrix in an upper triangle. The lower one is room for its factors."""

    def __init__(self, size: int) -> None:
        self.values = np.zeros((size, size), np.float32, order="F")

    @contextmanager
    def factored(self, penalty: float) -> Iterator[Floats]:
        """Give the Cholesky factor of the penalised matrix."""
        values, diagonal = self.values, self.values.diagonal().copy()
        for first in range(0, len(values), _STRIP):
            strip, last = slice(first, first + _STRIP), first + _STRIP
            values[last:, strip] = values[strip, last:].T
            values[strip, strip] = np.triu(values[strip, strip]) + np.triu(values[strip, strip]).T
        # The last term keeps float32 rounding from making the matrix indefinite.
        np.fill_diagonal(values, diagonal + penalty + 1e-6 * diagonal.max())
        yield _cholesky(values)
        np.fill_diagonal(values, diagonal)

    def solve(self, penalty: float, right: Floats) -> Floats:
        with self.factored(penalty) as factor:
            return _solve(factor, right)


def _cholesky(matrix: Floats) -> Floats:
    """Overwrite the lower triangle with its factor, and leave the upper one."""
    from scipy.linalg.lapack import spotrf

    factor, failure = spotrf(matrix, lower=True, clean=False, overwrite_a=True)
    if failure:
        raise EmotkError("the vectors are too alike for this penalty. Raise --penalty.")
    return np.asarray(factor)


def _solve(factor: Floats, right: Floats) -> Floats:
    from scipy.linalg.lapack import spotrs

    solution: Floats = spotrs(factor, right, lower=True)[0]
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
        self._gram = _Gram(len(truth))
        for ours, chunk in self.chunks(self.everything):
            here = slice(ours[0], ours[-1] + 1)
            self._gram.values[here, here] = chunk @ chunk.T
            for theirs, other in self.chunks(self.everything[: ours[0]]):
                self._gram.values[theirs, here] = other @ chunk.T

    def held_out(self, folds: Sequence[Integers], penalties: Sequence[float]) -> Floats:
        """A fold's errors without it are its duals, over its block of the inverse."""
        from scipy.linalg.lapack import spotri

        scores = np.stack([self.targets] * len(penalties))
        for own, penalty in zip(scores, penalties, strict=True):
            with self._gram.factored(penalty) as factor:
                duals = _solve(factor, self.targets)
                inverse = spotri(factor, lower=True, overwrite_c=True)[0]
                for fold in folds:
                    own[fold] -= _solve(_cholesky(inverse[np.ix_(fold, fold)]), duals[fold])
        return scores

    def weights(self, penalty: float) -> Floats:
        duals = self._gram.solve(penalty, self.targets)
        total: Floats = np.sum(
            [chunk.T @ duals[part] for part, chunk in self.chunks(self.everything)], 0
        )
        return total


class _ByDimensions(_Problem):
    def __init__(self, rows: Rows, width: int, truth: Integers) -> None:
        super().__init__(rows, width, truth)
        self._gram = _Gram(self.width)
        self._products = np.zeros((self.width, self.targets.shape[1]))
        self._add(self.everything, 1.0)

    def _add(self, numbers: Integers, sign: float) -> None:
        from scipy.linalg.blas import ssyrk

        for part, chunk in self.chunks(numbers):
            ssyrk(sign, chunk.T, 1.0, self._gram.values, overwrite_c=True)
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
        return self._gram.solve(penalty, self._products)


def fit(
    rows: Rows, width: int, truth: Integers, folds: Integers, penalties: Sequence[float]
) -> Fit:
    problem = (_ByUtterances if len(truth) <= width else _ByDimensions)(rows, width, truth)
    members = [np.flatnonzero(folds == number) for number in np.unique(folds)]
    scores = problem.held_out(members, penalties) / problem.roots
    best = best_held_out(scores, truth)
    return Fit(problem.weights(penalties[best]), penalties[best], scores[best])
