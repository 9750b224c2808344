"""Weighted ridge regression, with its penalty λ chosen on held-out folds.

With rows X and targets Y scaled by the roots of their weights, W = (XᵀX + λI)⁻¹XᵀY = Xᵀα, where
α = K⁻¹Y and K = XXᵀ + λI. It uses the smaller of the two Gram matrices and reads X a chunk at a
time, so memory is at most one such matrix in float32, however large the other side is.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from emotk.arrays import Floats, Integers, Rows
from emotk.errors import EmotkError
from emotk.models.held_out import best_held_out

PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0)
"""For vectors whose mean squared length is 1."""
_CHUNK_VALUES = 2**22
_BLOCK = 256
_ALL_FOLDS, _OTHER_FOLDS = 0, 1


@dataclass(frozen=True)
class Fit:
    weights: Floats
    """(dimensions + 1, outputs); the last row is the constant."""
    penalty: float
    held_out: Floats
    """Each utterance's outputs from a model that was fitted without its fold."""


def _with_penalty(diagonal: Floats, penalty: float) -> Floats:
    """The small addition keeps float32 rounding from making the matrix indefinite."""
    return diagonal + penalty + 1e-6 * diagonal.max()


def _require_definite(status: int) -> None:
    if status:
        raise EmotkError("the vectors are too alike for this --penalty. Raise it.")


def _cholesky(gram: Floats, penalty: float) -> Floats:
    """Write L, where LLᵀ = G + λI, over the lower triangle, and give the diagonal that G had.

    G is the upper triangle of a Fortran-ordered matrix, so one matrix holds both.
    """
    diagonal = gram.diagonal().copy()
    for first in range(0, len(gram), _BLOCK):
        own, later = slice(first, first + _BLOCK), slice(first + _BLOCK, None)
        gram[own, own] = np.triu(gram[own, own]) + np.triu(gram[own, own], 1).T
        gram[later, own] = gram[own, later].T
    np.fill_diagonal(gram, _with_penalty(diagonal, penalty))
    _require_definite(lapack.spotrf(gram, lower=True, clean=False, overwrite_a=True)[1])
    return diagonal


class _Problem:
    """Plain ridge regression on rows that have a constant appended and are scaled by √weight."""

    def __init__(self, rows: Rows, width: int, targets: Floats, weights: Floats) -> None:
        self.rows, self.width, self.count = rows, width + 1, len(targets)
        self.roots = np.sqrt(weights * len(targets) / weights.sum()).astype(np.float32)[:, None]
        self.targets = targets.astype(np.float32) * self.roots

    def close(self) -> None:
        """Free any temporary file."""

    def chunks(self, first: int, end: int) -> Iterator[tuple[slice, Floats]]:
        size = _CHUNK_VALUES // self.width + 1
        for part in (slice(at, min(at + size, end)) for at in range(first, end, size)):
            chunk = np.empty((part.stop - part.start, self.width), np.float32)
            chunk[:, :-1], chunk[:, -1] = self.rows(np.arange(part.start, part.stop)), 1
            chunk *= self.roots[part]
            yield part, chunk


class _Dual(_Problem):
    """Solves with K = XXᵀ + λI, for no more rows than dimensions."""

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
        return outputs

    def held_out(self, folds: Sequence[slice], penalties: Sequence[float]) -> Floats:
        return np.stack([self._held_out(folds, each) for each in penalties])

    def weights(self, penalty: float) -> Floats:
        diagonal = _cholesky(self._gram, penalty)
        duals = lapack.spotrs(self._gram, self.targets, lower=True)[0]
        np.fill_diagonal(self._gram, diagonal)
        return np.asarray(sum(x.T @ duals[part] for part, x in self.chunks(0, self.count)))


class _Primal(_Problem):
    """Solves with XᵀX + λI, in LAPACK's rectangular full packed (RFP) format: half the memory.

    Each factorisation overwrites XᵀX, so two copies are on disk: with and without the test fold.
    """

    def __init__(self, rows: Rows, width: int, targets: Floats, weights: Floats) -> None:
        super().__init__(rows, width, targets, weights)
        self._packed = np.zeros(self.width * (self.width + 1) // 2, np.float32)
        # The diagonal lies in two runs, each with a step of one packed column and one value.
        is_even, half = int(self.width % 2 == 0), np.arange(self.width // 2)
        step = self.width + is_even + 1
        leading = np.arange(self.width - len(half)) * step + is_even
        self._diagonal = np.append(leading, half * step + (0 if is_even else self.width))
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        self._products = self._add(slice(0, self.count), 1.0)
        self._save(_ALL_FOLDS)

    def close(self) -> None:
        self._file.close()

    def _save(self, slot: int) -> None:
        self._file.seek(slot * self._packed.nbytes)
        self._file.write(self._packed.data)

    def _load(self, slot: int) -> None:
        self._file.seek(slot * self._packed.nbytes)
        self._file.readinto(self._packed.data)

    def _add(self, span: slice, sign: float) -> Floats:
        """Add these rows' share of XᵀX, and give their share of XᵀY."""
        products = np.zeros((self.width, self.targets.shape[1]))
        for part, chunk in self.chunks(span.start, span.stop):
            shape = self.width, len(chunk)
            lapack.ssfrk(*shape, sign, chunk.T, 1.0, self._packed, uplo="L", overwrite_c=True)
            products += sign * (chunk.T @ self.targets[part])
        return products

    def _solve(self, slot: int, penalty: float, products: Floats) -> Floats:
        self._load(slot)
        self._packed[self._diagonal] = _with_penalty(self._packed[self._diagonal], penalty)
        _require_definite(lapack.spftrf(self.width, self._packed, uplo="L", overwrite_a=True)[1])
        return lapack.spftrs(self.width, self._packed, products, uplo="L")[0]

    def held_out(self, folds: Sequence[slice], penalties: Sequence[float]) -> Floats:
        outputs = np.empty((len(penalties), *self.targets.shape), np.float32)
        for fold in folds:
            self._load(_ALL_FOLDS)
            products = self._products + self._add(fold, -1.0)
            self._save(_OTHER_FOLDS)
            weights = np.stack([self._solve(_OTHER_FOLDS, each, products) for each in penalties])
            for part, chunk in self.chunks(fold.start, fold.stop):
                outputs[:, part] = chunk @ weights
        return outputs

    def weights(self, penalty: float) -> Floats:
        return self._solve(_ALL_FOLDS, penalty, self._products)


def _problem(rows: Rows, width: int, targets: Floats, weights: Floats) -> _Dual | _Primal:
    return (_Dual if len(targets) <= width else _Primal)(rows, width, targets, weights)


def solve(
    rows: Rows, targets: Floats, width: int, weights: Floats, penalties: Sequence[float]
) -> Floats:
    """The weights for each penalty, with nothing held out."""
    with closing(_problem(rows, width, targets, weights)) as problem:
        return np.stack([problem.weights(each) for each in penalties])


def class_targets(truth: Integers) -> Floats:
    """One-hot targets less their mean, shaped (utterances, classes)."""
    count = int(truth.max()) + 1
    return np.eye(count)[truth] - 1 / count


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
    problem = _problem(lambda places: rows(order[places]), width, targets[order], weights[order])
    with closing(problem):
        outputs = problem.held_out(list(map(slice, [0, *ends], ends)), penalties) / problem.roots
        outputs = outputs[:, np.argsort(order)]
        best = best_held_out(outputs, targets, weights)
        return Fit(problem.weights(penalties[best]), penalties[best], outputs[best])


def fit_ratings(
    rows: Rows,
    ratings: Floats,
    width: int,
    weights: Floats,
    folds: Integers,
    penalties: Sequence[float],
) -> Fit:
    """Fit each column where it is not NaN, and rescale its outputs to the ratings' variance.

    Ridge shrinks its outputs toward the mean, which lowers the concordance correlation (CCC).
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
