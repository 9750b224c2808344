"""Maximum-likelihood training of a mixture: seed with k-means, then accumulate, sum, update."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, counted
from emotk.models.gmm import Gmm, Statistics, accumulate
from emotk.parallel import ordered_map
from emotk.settings import Settings, setting

log = logging.getLogger(__name__)

_SAMPLE_PER_GAUSSIAN = 32
_KMEANS_ROUNDS = 5
_MIN_DENSITIES_FOR_THREADS = 2**19
_MIN_OCCUPANCY = 1e-3
"""A Gaussian whose occupancy Σγ is under this keeps its mean and variance."""


class Frames(Protocol):
    """Frames that can be read again and again, in the same chunks and order."""

    count: int

    def chunks(self) -> Iterator[Floats]: ...


@dataclass(frozen=True)
class EmSettings(Settings):
    num_gauss: int = setting(512, "Gaussians in the mixture.", low=1, high=16384)
    num_iters: int = setting(10, "Passes of EM over all frames.", low=0)
    variance_floor: float = setting(
        0.01, "Variance floor, as a share of the variance of all frames.", low=1e-4, high=1
    )
    seed: int = setting(0, "Random seed of the k-means initialisation.", low=0)


def _nonzero_variance(variance: Floats, mean: Floats) -> Floats:
    """Give a constant dimension variance 1, as a tiny variance would dominate the likelihood."""
    return np.where(variance > (1e-7 * mean) ** 2 + 1e-24, variance, 1.0)


def _sample(frames: Frames, size: int, random: np.random.Generator) -> Floats:
    chosen = np.sort(random.choice(frames.count, min(size, frames.count), replace=False))
    parts, first = [], 0
    for chunk in frames.chunks():
        low, high = np.searchsorted(chosen, [first, first + len(chunk)])
        parts.append(chunk[chosen[low:high] - first])
        first += len(chunk)
    return np.concatenate(parts, dtype=np.float64)


def _kmeans_plus_plus(points: Floats, count: int, random: np.random.Generator) -> Floats:
    """Initial centres. Unlike a random draw, it never picks two frames of digital silence."""
    norms = (points * points).sum(axis=1)
    columns = np.ascontiguousarray(points.T)
    distances = np.full(len(points), np.inf, np.float32)
    chosen = [int(random.integers(len(points)))]
    for draw in random.random(count - 1):
        latest = chosen[-1]
        to_latest = norms + norms[latest] - 2 * points[latest] @ columns
        np.minimum(distances, np.maximum(to_latest, 1e-12), out=distances)
        cumulative = np.cumsum(distances, dtype=np.float64)
        chosen.append(int(np.searchsorted(cumulative, draw * cumulative[-1])))
    return points[chosen]


def initialise(frames: Frames, settings: EmSettings) -> Gmm:
    """A GMM from k-means on a random sample, which depends only on the seed and the frames."""
    size = settings.num_gauss
    if frames.count < size:
        fewer = max(1, frames.count // 20)
        remedy = f"Use --num-gauss {fewer}" if frames.count else "Check the audio"
        raise EmotkError(
            f"{counted(frames.count, 'frame')} cannot train {counted(size, 'Gaussian')}. "
            f"{remedy}, or give more of it."
        )
    random = np.random.default_rng(settings.seed)
    sample = _sample(frames, max(4096, _SAMPLE_PER_GAUSSIAN * size), random)
    centre, global_var = sample.mean(axis=0), sample.var(axis=0)
    scale = np.sqrt(_nonzero_variance(global_var, centre))
    points = ((sample - centre) / scale).astype(np.float32)
    centres = _kmeans_plus_plus(points, size, random)
    for _ in range(_KMEANS_ROUNDS):
        bias = 0.5 * (centres * centres).sum(axis=1)
        blocks = np.array_split(points, len(points) // 256 + 1)
        nearest = np.concatenate([(block @ centres.T - bias).argmax(axis=1) for block in blocks])
        counts = np.bincount(nearest, minlength=size)[:, None]
        sums = np.stack([np.bincount(nearest, column, size) for column in points.T], axis=1)
        centres = np.where(counts, sums / np.maximum(counts, 1), centres).astype(np.float32)
    within = np.maximum((points - centres[nearest]).var(axis=0), settings.variance_floor)
    weights = counts[:, 0] + 1.0
    variances = np.tile(_nonzero_variance(within * global_var, centre), (size, 1))
    return Gmm(weights / weights.sum(), centre + scale * centres, variances)


def update(gmm: Gmm, statistics: Statistics, variance_floor: float) -> Gmm:
    """The M step, from statistics that were gathered with `gmm`."""
    centre, scale = (each.astype(np.float64) for each in (gmm.space.centre, gmm.space.scale))
    occupancy, first, second = statistics.moments()
    overall = first.sum(axis=0) / occupancy.sum()
    global_var = (second.sum(axis=0) / occupancy.sum() - overall**2) * scale**2
    usable = _nonzero_variance(global_var, centre)
    floor = np.where(usable == global_var, variance_floor * global_var, usable)
    is_occupied = occupancy > _MIN_OCCUPANCY
    occupancy = np.maximum(occupancy, _MIN_OCCUPANCY)
    means = first / occupancy
    variances = (second / occupancy - means**2) * scale**2
    return Gmm(
        occupancy[:, 0] / occupancy.sum(),
        np.where(is_occupied, centre + scale * means, gmm.means),
        np.maximum(np.where(is_occupied, variances, gmm.variances), floor),
    )


def gather(gmm: Gmm, frames: Frames, threads: int) -> Statistics:
    """The E step. Chunks are summed in order, so any number of threads gives the same bits."""
    is_small = frames.count * len(gmm.weights) < _MIN_DENSITIES_FOR_THREADS
    parts = ordered_map(partial(accumulate, gmm), frames.chunks(), 1 if is_small else threads)
    return sum(parts, Statistics.zero(gmm))


def train(frames: Frames, settings: EmSettings, threads: int = 1, verbose: bool = False) -> Gmm:
    gmm = initialise(frames, settings)
    for number in range(1, settings.num_iters + 1):
        statistics = gather(gmm, frames, threads)
        gmm = update(gmm, statistics, settings.variance_floor)
        if verbose:
            per_frame = statistics.log_likelihood / statistics.frames
            log.info("pass %d: log-likelihood %.4f a frame", number, per_frame)
    return gmm
