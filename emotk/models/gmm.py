"""Gaussian mixtures with diagonal covariances: likelihoods and additive statistics.

A Gaussian's log density is linear in [z, z², 1], so one float32 matrix product scores a block of
frames under all Gaussians. Frames are standardised to z first, which keeps that product precise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.kernels.padding import aligned_empty, whole_lanes

_BLOCK_FRAMES, _BLOCK_DENSITIES = 1024, 2**19
"""Limits on a block of frames, so that its densities stay in the CPU's cache."""
_LOG_ZERO = -3e38


@dataclass(frozen=True)
class Space:
    """The standardisation z = (x - centre) / scale."""

    centre: Floats
    scale: Floats

    def expand(self, frames: Floats) -> Floats:
        """[z, z², 1] for each frame, zero-padded to a multiple of the SIMD width."""
        from emotk.kernels.gmm import expand

        if frames.shape[1:] != self.centre.shape:
            raise EmotkError(f"a GMM of {len(self.centre)} dimensions cannot take these features.")
        expanded = aligned_empty(len(frames), whole_lanes(2 * len(self.centre) + 1))
        # numba would compile anew for frames that came read-only from a pipe.
        frames = np.array(frames, np.float32, order="C", copy=not frames.flags.writeable or None)
        expand(frames, self.centre, self.scale, expanded)
        return expanded


@dataclass(frozen=True)
class Gmm:
    """K Gaussians in D dimensions: weights are shaped (K,), and means and variances (K, D)."""

    weights: Floats
    means: Floats
    variances: Floats

    @cached_property
    def space(self) -> Space:
        """Standardises by the mixture's own mean and deviation, so no other state is needed."""
        centre = self.weights @ self.means
        variance = self.weights @ (self.variances + (self.means - centre) ** 2)
        return Space(centre.astype(np.float32), np.sqrt(variance).astype(np.float32))

    @cached_property
    def centred_means(self) -> Floats:
        return self.means - self.space.centre

    @cached_property
    def supervector_scales(self) -> Floats:
        """√w / σ for each Gaussian and dimension (Campbell et al. 2006)."""
        return np.sqrt(self.weights[:, None] / self.variances)

    def coefficients(self, space: Space) -> Floats:
        """The float64 C for which `space.expand(x) @ C` is log(w N(x; μ, σ²)) of each Gaussian.

        Both axes are padded to the SIMD width; the extra Gaussians have zero weight.
        """
        offsets = self.means - space.centre
        normaliser = (np.log(2 * np.pi * self.variances) + offsets**2 / self.variances).sum(axis=1)
        linear = offsets * space.scale / self.variances
        square = -0.5 * space.scale.astype(np.float64) ** 2 / self.variances
        constant = np.log(self.weights) - 0.5 * normaliser
        rows = np.vstack([linear.T, square.T, constant])
        padded = np.zeros([whole_lanes(size) for size in rows.shape])
        padded[len(rows) - 1] = _LOG_ZERO
        padded[: len(rows), : len(constant)] = rows
        return padded

    @cached_property
    def own_coefficients(self) -> Floats:
        return np.ascontiguousarray(self.coefficients(self.space), np.float32)

    def blocks(self, frames: Floats, transposed: bool = False) -> Iterator[tuple[Floats, Floats]]:
        """Yield blocks of expanded frames, and their log(weight × density) in a reused buffer.

        The densities are shaped (frames, Gaussians), or (Gaussians, frames) if `transposed`.
        """
        size = min(_BLOCK_FRAMES, max(64, _BLOCK_DENSITIES // len(self.weights)))
        coefficients = self.own_coefficients
        buffer = aligned_empty(min(size, len(frames)), coefficients.shape[1])
        for first in range(0, len(frames), size):
            expanded = self.space.expand(frames[first : first + size])
            out = buffer[: len(expanded)]
            if transposed:
                yield expanded, np.matmul(coefficients.T, expanded.T, out.reshape(out.T.shape))
            else:
                yield expanded, np.matmul(expanded, coefficients, out)

    def log_likelihoods(self, frames: Floats) -> Floats:
        """The exact log density of each frame."""
        from emotk.kernels.gmm import sum_densities

        result, done = np.empty(len(frames), np.float32), 0
        for _, densities in self.blocks(frames):
            sum_densities(densities, result[done:])
            done += len(densities)
        return result


@dataclass(frozen=True)
class Statistics:
    """Baum-Welch statistics: float64 sums of γ [z, z², 1], with z in one mixture's `space`."""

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
        width = self.sums.shape[1] // 2
        return self.sums[:, -1:], self.sums[:, :width], self.sums[:, width:-1]


def accumulate(gmm: Gmm, frames: Floats) -> Statistics:
    """The E step. It sums in float32, so give it a chunk of frames at a time."""
    from emotk.kernels.gmm import add_statistics

    sums, log_likelihood = aligned_empty(*gmm.own_coefficients.T.shape), 0.0
    sums[:] = 0
    for expanded, densities in gmm.blocks(frames, transposed=True):
        log_likelihood += add_statistics(densities, expanded, sums)
    count, width = gmm.means.shape
    return Statistics(sums[:count, : 2 * width + 1].astype(np.float64), log_likelihood, len(frames))
