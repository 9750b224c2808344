"""Gaussian mixtures with diagonal covariances: likelihoods and additive statistics.

A Gaussian's log density is linear in [z, z², 1], so a block of frames meets all Gaussians in one
float32 matrix product. Frames are standardised to z first, which keeps that product precise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emotk.arrays import Floats

_BLOCK_DENSITIES = 2**19
"""Log densities computed at once: few enough to stay in the cache."""


@dataclass(frozen=True)
class Space:
    """The standardisation z = (x - centre) / scale."""

    centre: Floats
    scale: Floats

    def expand(self, frames: Floats) -> Floats:
        """[z, z², 1, 0] for each frame. The 0 makes 80 terms of 39 dimensions, which vectorise."""
        from emotk.models.gmm_kernels import expand

        expanded = np.empty((len(frames), 2 * len(self.centre) + 2), np.float32)
        # A copy has one type for numba, whether or not the frames came read-only from a pipe.
        expand(np.array(frames, np.float32, order="C"), self.centre, self.scale, expanded)
        return expanded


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
        """(2D + 2, K) float64: `space.expand(x) @ coefficients` is log(weight × density)."""
        offsets = self.means - space.centre
        normaliser = (np.log(2 * np.pi * self.variances) + offsets**2 / self.variances).sum(axis=1)
        linear = offsets * space.scale / self.variances
        square = -0.5 * space.scale.astype(np.float64) ** 2 / self.variances
        constant = np.log(self.weights) - 0.5 * normaliser
        return np.vstack([linear.T, square.T, constant, np.zeros_like(constant)])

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


def log_sum_exp(values: Floats, axis: int) -> Floats:
    """Overwrites `values`."""
    best = values.max(axis=axis, keepdims=True)
    values -= best
    # Denormal numbers are slow, and add nothing.
    np.exp(np.maximum(values, -60, out=values), out=values)
    result: Floats = best.squeeze(axis) + np.log(values.sum(axis=axis))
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


def accumulate(gmm: Gmm, frames: Floats) -> Statistics:
    """The E step. It sums in float32, so give it a chunk of frames at a time."""
    from emotk.models.gmm_kernels import add_statistics

    sums, log_likelihood = np.zeros(gmm.own_coefficients.T.shape, np.float32), 0.0
    for expanded, densities in gmm.blocks(frames):
        best = densities[np.arange(len(densities)), densities.argmax(axis=1)]
        log_likelihood += add_statistics(densities, best, expanded, sums)
    return Statistics(sums[:, :-1].astype(np.float64), log_likelihood, len(frames))
