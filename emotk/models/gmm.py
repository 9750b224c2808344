"""Gaussian mixtures with diagonal covariances: likelihoods and additive statistics.

A Gaussian's log density is linear in [z, z², 1], so a block of frames meets all Gaussians in one
float32 matrix product. Frames are standardised to z first, which keeps that product precise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emotk.arrays import Floats, row_by_row

NEGLIGIBLE = -14.0
"""A Gaussian this far under a frame's best, in log density, has a posterior under one millionth."""
_BLOCK_DENSITIES = 2**17
"""Log densities computed at once: few enough to stay in the cache."""
_SPARSE_FROM = 129
"""With fewer Gaussians than this, skipping the negligible ones costs more than it saves."""


@dataclass(frozen=True)
class Space:
    """The standardisation z = (x - centre) / scale."""

    centre: Floats
    scale: Floats

    def expand(self, frames: Floats) -> Floats:
        """[z, z², 1] for each frame, shaped (frames, 2D + 1)."""
        z = frames - self.centre
        z /= self.scale
        return np.concatenate([z, z * z, np.ones((len(z), 1), np.float32)], axis=1, dtype="f4")


@dataclass(frozen=True)
class Gmm:
    weights: Floats
    """(K,)"""
    means: Floats
    """(K, D)"""
    variances: Floats
    """(K, D)"""

    @cached_property
    def space(self) -> Space:
        """Standardises by the mixture's own mean and deviation, so no other state is needed."""
        centre = self.weights @ self.means
        variance = self.weights @ (self.variances + (self.means - centre) ** 2)
        return Space(centre.astype(np.float32), np.sqrt(variance).astype(np.float32))

    def coefficients(self, space: Space) -> Floats:
        """(2D + 1, K) float64: `space.expand(x) @ coefficients` is log(weight × density)."""
        offsets = self.means - space.centre
        normaliser = (np.log(2 * np.pi * self.variances) + offsets**2 / self.variances).sum(axis=1)
        linear = offsets * space.scale / self.variances
        square = -0.5 * space.scale.astype(np.float64) ** 2 / self.variances
        return np.vstack([linear.T, square.T, np.log(self.weights) - 0.5 * normaliser])

    @cached_property
    def own_coefficients(self) -> Floats:
        return np.ascontiguousarray(self.coefficients(self.space), np.float32)

    def blocks(self, frames: Floats) -> Iterator[tuple[Floats, Floats]]:
        """Give the expanded frames and their log(weight × density), a block at a time."""
        size = min(4096, max(64, _BLOCK_DENSITIES // len(self.weights)))
        for first in range(0, len(frames), size):
            expanded = self.space.expand(frames[first : first + size])
            yield expanded, expanded @ self.own_coefficients

    def log_likelihoods(self, frames: Floats) -> Floats:
        """The exact log density of each frame."""
        parts = [log_sum_exp(densities, axis=1) for _, densities in self.blocks(frames)]
        return np.concatenate([np.empty(0, np.float32), *parts])


def _exponentiate(values: Floats, axis: int) -> Floats:
    """Replace values by exp(value - best) along an axis, and give the best."""
    best: Floats = values.max(axis=axis, keepdims=True)
    values -= best
    # Denormal numbers are slow, and add nothing.
    np.exp(np.maximum(values, -60, out=values), out=values)
    return best.squeeze(axis)


def log_sum_exp(values: Floats, axis: int) -> Floats:
    """Overwrites `values`."""
    best = _exponentiate(values, axis)
    result: Floats = best + np.log(values.sum(axis=axis))
    return result


@dataclass(frozen=True)
class Statistics:
    """Posterior-weighted sums of [z, z², 1] in one mixture's space, in float64. They add up."""

    sums: Floats
    """(K, 2D + 1)"""
    log_likelihood: float = 0.0
    frames: int = 0

    @staticmethod
    def zero(gmm: Gmm) -> "Statistics":
        return Statistics(np.zeros((len(gmm.weights), 2 * gmm.means.shape[1] + 1)))

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.sums + other.sums,
            self.log_likelihood + other.log_likelihood,
            self.frames + other.frames,
        )

    def moments(self) -> tuple[Floats, Floats, Floats]:
        """Σγ shaped (K, 1), then Σγz and Σγz² shaped (K, D)."""
        first, second = np.split(self.sums[:, :-1], 2, axis=1)
        return self.sums[:, -1:], first, second


def _dense_posteriors(densities: Floats) -> tuple[Any, Floats, Floats]:
    """Unnormalised posteriors shaped (K, frames), their total and log scale for each frame."""
    # With few Gaussians, numpy reduces far quicker across rows than along them.
    posteriors = np.ascontiguousarray(densities.T)
    best = _exponentiate(posteriors, axis=0)
    return posteriors, posteriors.sum(axis=0), best


def _sparse_posteriors(densities: Floats) -> tuple[Any, Floats, Floats]:
    """The same without the negligible Gaussians: in speech, all but some 30 of 512."""
    from scipy.sparse import csc_array

    count, size = densities.shape
    best = densities[np.arange(count), densities.argmax(axis=1)]
    with row_by_row():
        kept = np.flatnonzero(densities >= (best + NEGLIGIBLE)[:, None]).astype(np.int32)
    frame = kept // size
    starts = np.searchsorted(frame, np.arange(count + 1, dtype=np.int32)).astype(np.int32)
    posteriors = np.exp(densities.take(kept) - best.take(frame))
    matrix = csc_array((posteriors, kept - frame * size, starts), shape=(size, count))
    return matrix, np.add.reduceat(posteriors, starts[:-1]), best


def accumulate(gmm: Gmm, frames: Floats) -> Statistics:
    """The E step."""
    posteriors_of = _dense_posteriors if len(gmm.weights) < _SPARSE_FROM else _sparse_posteriors
    sums, log_likelihood = Statistics.zero(gmm).sums, 0.0
    for expanded, densities in gmm.blocks(frames):
        posteriors, totals, best = posteriors_of(densities)
        expanded /= totals[:, None]
        sums += posteriors @ expanded
        log_likelihood += float((best + np.log(totals)).sum(dtype=np.float64))
    return Statistics(sums, log_likelihood, len(frames))
