"""Weighted ridge regression, with its penalty λ chosen on held-out folds.

With rows X and targets Y scaled by the roots of their weights, W = (XᵀX + λI)⁻¹XᵀY = Xᵀα, where
α = K⁻¹Y and K = XXᵀ + λI. It uses the smaller of the two Gram matrices and reads X a chunk at a
time, so memory is one such matrix in float32, however large the other side is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from emotk.arrays import Floats, Integers, Rows
from emotk.errors import EmotkError
from emotk.models.model_selection import best_held_out

PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
"""For vectors whose mean squared length is 1."""
_CHUNK_VALUES = 2**23
_BLOCK = 256


@dataclass(frozen=True)
class Fit:
    weights: Floats
    """(dimensions + 1, outputs); the last row is the constant."""
    penalty: float
    held_out: Floats
    """Each utterance's outputs from a model that was fitted without its fold."""


def _cholesky(gram: Floats, penalty: float) -> Floats:
    """Write L, where LLᵀ = G + λI, over the lower triangle, and give the diagonal that G had.

    G is the upper triangle of a Fortran-ordered matrix, so one matrix holds both.
    """
    diagonal = gram.diagonal().copy()
    for first in range(0, len(gram), _BLOCK):
        own, later = slice(first, first + _BLOCK), slice(first + _BLOCK, None)
        gram[own, own] = np.triu(gram[own, own]) + np.triu(gram[own, own], 1).T
        gram[later, own] = gram[own, later].T
    # The small addition keeps float32 rounding from making the matrix indefinite.
    np.fill_diagonal(gram, diagonal + penalty + 1e-6 * diagonal.max())
    if lapack.spotrf(gram, lower=True, clean=False, overwrite_a=True)[1]:
        raise EmotkError("the vectors are too alike for this --penalty. Raise it.")
    return diagonal


def _solve(gram: Floats, penalty: float, right: Floats) -> Floats:
    diagonal = _cholesky(gram, penalty)
    solution: Floats = lapack.spotrs(gram, right, lower=True)[0]
    np.fill_diagonal(gram, diagonal)
    return solution


class _Problem:
    """Plain ridge regression on rows that have a constant appended and are scaled by √weight."""

    def __init__(self, rows: Rows, width: int, targets: Floats, weights: Floats) -> None:
        self.rows, self.width, self.count = rows, width + 1, len(targets)
        self.roots = np.sqrt(weights * len(targets) / weights.sum()).astype(np.float32)[:, None]
        self.targets = targets.astype(np.float32) * self.roots

    def chunks(self, first: int, end: int) -> Iterator[tuple[slice, Floats]]:
        size = _CHUNK_VALUES // self.width + 1
        for part in (slice(at, min(at + size, end)) for at in range(first, end, size)):
            chunk = np.empty((part.stop - part.start, self.width), np.float32)
            chunk[:, :-1], chunk[:, -1] = self.rows(np.arange(part.start, part.stop)), 1
            chunk *= self.roots[part]
            yield part, chunk


class _Dual(_Problem):
    def __init__(self, rows: Rows, width: int, targets: Floats, weights: Floats) -> None:
        super().__init__(rows, width, targets, weights)
        self._gram = np.zeros((self.count, self.count), np.float32, "F")
        for own, chunk in self.chunks(0, self.count):
            self._gram[own, own] = chunk @ chunk.T
            for later, other in self.chunks(own.stop, self.count):
                self._gram[own, later] = chunk @ other.T

    def _held_out(self, folds: Sequence[slice], penalty: float) -> Floats:
        """Leave-fold-out residuals: r_f = (K⁻¹)_ff⁻¹ α_f, where K⁻¹ = L⁻ᵀL⁻¹."""
        diagonal, outputs = _cholesky(self._gram, penalty), self.targets.copy()
        duals = lapack.spotrs(self._gram, self.targets, lower=True)[0]
        lapack.strtri(self._gram, lower=True, overwrite_c=True)
        for fold in folds:
            corner, below = np.tril(self._gram[fold, fold]), self._gram[fold.stop :, fold]
            outputs[fold] -= np.linalg.solve(corner.T @ corner + below.T @ below, duals[fold])
        np.fill_diagonal(self._gram, diagonal)
        return np.asarray(outputs)

    def held_out(self, folds: Sequence[slice], penalties: Sequence[float]) -> Floats:
        return np.stack([self._held_out(folds, each) for each in penalties])

    def weights(self, penalty: float) -> Floats:
        duals = _solve(self._gram, penalty, self.targets)
        total: Floats = np.sum([x.T @ duals[part] for part, x in self.chunks(0, self.count)], 0)
        return total


class _Primal(_Problem):
    def __init__(self, rows: Rows, width: int, targets: Floats, weights: Floats) -> None:
        super().__init__(rows, width, targets, weights)
        self._gram = np.zeros((self.width, self.width), np.float32, "F")
        self._products = np.zeros((self.width, self.targets.shape[1]))
        self._add(slice(0, self.count), 1.0)

    def _add(self, span: slice, sign: float) -> None:
        for part, chunk in self.chunks(span.start, span.stop):
            blas.ssyrk(sign, chunk.T, beta=1.0, c=self._gram, overwrite_c=True)
            self._products += sign * (chunk.T @ self.targets[part])

    def held_out(self, folds: Sequence[slice], penalties: Sequence[float]) -> Floats:
        outputs = np.empty((len(penalties), *self.targets.shape), np.float32)
        for fold in folds:
            self._add(fold, -1.0)
            weights = np.stack([self.weights(each) for each in penalties])
            self._add(fold, 1.0)
            for part, chunk in self.chunks(fold.start, fold.stop):
                outputs[:, part] = chunk @ weights
        return outputs

    def weights(self, penalty: float) -> Floats:
        return _solve(self._gram, penalty, self._products)


def fit(
    rows: Rows,
    targets: Floats,
    width: int,
    weights: Floats,
    folds: Integers,
    penalties: Sequence[float],
) -> Fit:
    order = np.argsort(folds, kind="stable")  # so that each fold is one block of the matrix
    ends = np.cumsum(np.unique(folds, return_counts=True)[1]).tolist()
    problem = (_Dual if len(targets) <= width else _Primal)(
        lambda places: rows(order[places]), width, targets[order], weights[order]
    )
    outputs = problem.held_out(list(map(slice, [0, *ends], ends)), penalties) / problem.roots
    outputs = outputs[:, np.argsort(order)]
    best = best_held_out(outputs, targets, weights)
    return Fit(problem.weights(penalties[best]), penalties[best], outputs[best])


def fit_classes(
    rows: Rows,
    truth: Integers,
    width: int,
    weights: Floats,
    folds: Integers,
    penalties: Sequence[float],
) -> Fit:
    """Regress onto class indicators that sum to 0."""
    count = int(truth.max()) + 1
    return fit(rows, np.eye(count)[truth] - 1 / count, width, weights, folds, penalties)


def fit_ratings(
    rows: Rows,
    ratings: Floats,
    width: int,
    weights: Floats,
    folds: Integers,
    penalties: Sequence[float],
) -> Fit:
    """Fit each column where it is not NaN, and stretch its outputs to the ratings' spread.

    Ridge shrinks its outputs toward the mean, which concordance punishes.
    """

    def fit_column(column: Floats) -> Fit:
        rated = np.flatnonzero(~np.isnan(column))
        own = weights[rated] / weights[rated].sum()
        mean = own @ column[rated]
        centred = column[rated, None] - mean
        found = fit(lambda at: rows(rated[at]), centred, width, own, folds[rated], penalties)
        offset = own @ found.held_out
        stretch = np.sqrt(own @ centred**2 / (own @ (found.held_out - offset) ** 2 + 1e-30))
        slopes, held_out = found.weights * stretch, np.full((len(column), 1), mean)
        slopes[-1] += mean - offset * stretch
        held_out[rated] += (found.held_out - offset) * stretch
        return Fit(slopes, found.penalty, held_out)

    fits = [fit_column(column) for column in ratings.T]
    slopes, held_out = np.hstack([f.weights for f in fits]), np.hstack([f.held_out for f in fits])
    return Fit(slopes.astype(np.float32), fits[0].penalty, held_out)
