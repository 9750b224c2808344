"""Feature warping: each dimension is mapped, by rank, to a standard normal distribution.

A value of rank R among N becomes Φ⁻¹((R - ½) / N). Ties share the mean of their ranks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emotk.arrays import Floats, Integers

MAX_BINS = 4096


def _normal_quantile(share: Floats) -> Floats:
    from scipy.special import ndtri

    quantile: Floats = ndtri(share)
    return quantile


def _ordered_bits(values: Floats) -> Integers:
    """Integers in the order of their float32 values: a scale that suits any magnitude."""
    bits = (values.astype(np.float32) + np.float32(0)).view(np.int32)  # adding 0 turns -0 into 0
    ordered: Integers = bits ^ ((bits >> 31) & 0x7FFFFFFF)
    return ordered


@dataclass(frozen=True)
class Distribution:
    """A histogram of one dimension that adds up, in any order, to the same result.

    A bin holds the float32 values that are alike but for their last `coarseness` bits, which is
    the least that leaves at most MAX_BINS in use. So with few distinct values it is exact.
    """

    values: Floats
    """The mean of each bin, ascending."""
    counts: Floats
    coarseness: int = 0

    def __add__(self, other: "Distribution") -> "Distribution":
        values = np.concatenate([self.values, other.values])
        order = np.argsort(values, kind="stable")
        counts = np.concatenate([self.counts, other.counts])[order]
        return _binned(values[order], counts, max(self.coarseness, other.coarseness))

    def share_below(self, values: Floats) -> Floats:
        """The share of the frames under each value, counting half of those equal to it."""
        middles = (np.cumsum(self.counts) - self.counts / 2) / self.counts.sum()
        shares: Floats = np.interp(values, self.values, middles)
        return shares


def _binned(ascending: Floats, counts: Floats, coarseness: int) -> Distribution:
    bits = _ordered_bits(ascending).view(np.uint32)
    # Neighbours share a bin once all the bits in which they differ are dropped.
    differences = bits[1:] ^ bits[:-1]
    if len(differences) >= MAX_BINS:
        widest_merged = np.partition(differences, -MAX_BINS)[-MAX_BINS]
        coarseness = max(coarseness, int(widest_merged).bit_length())
    starts = np.concatenate([[0], np.flatnonzero(differences >> coarseness) + 1])
    totals = np.add.reduceat(counts, starts)
    means = np.add.reduceat(ascending * counts, starts) / totals
    return Distribution(means.astype(np.float32), totals, coarseness)


def add_up(parts: Iterable[Sequence[Distribution]]) -> list[Distribution]:
    """Sum distributions, dimension by dimension."""
    total: list[Distribution] = []
    for part in filter(None, parts):
        total = [a + b for a, b in zip(total, part, strict=True)] if total else list(part)
    return total


def distributions_of(frames: Floats) -> list[Distribution]:
    return [_binned(np.sort(column), np.ones(len(column)), 0) for column in frames.T]


def frames_in(distributions: Sequence[Distribution]) -> float:
    return float(distributions[0].counts.sum()) if distributions else 0.0


def to_matrix(distributions: Sequence[Distribution]) -> Floats:
    """Two columns a dimension: its coarseness in row 0, then each bin's value and count."""
    if not distributions:
        return np.empty((0, 0), np.float32)
    rows = 1 + max(len(each.values) for each in distributions)
    matrix = np.zeros((rows, len(distributions), 2), np.float32)
    for dimension, each in enumerate(distributions):
        matrix[0, dimension, 0] = each.coarseness
        matrix[1 : 1 + len(each.values), dimension] = np.stack([each.values, each.counts], axis=1)
    return matrix.reshape(rows, -1)


def from_matrix(matrix: Floats) -> list[Distribution]:
    return [
        Distribution(values[counts > 0], counts[counts > 0].astype(np.float64), int(values[0]))
        for values, counts in zip(matrix.T[0::2], matrix.T[1::2], strict=True)
    ]


class SpeakerWarp:
    """Warps by a speaker's distributions. With under `enough` frames, the population's fill in."""

    def __init__(
        self, own: Sequence[Distribution], population: Sequence[Distribution], enough: int
    ) -> None:
        own_weight = min(1.0, frames_in(own) / max(enough, 1))
        sources = [(own, own_weight), (population, 1 - own_weight)]
        sources = [(each, weight) for each, weight in sources if weight > 0]
        self._curves = []
        for dimension in range(len(sources[0][0])):
            knots = np.unique(np.concatenate([each[dimension].values for each, _ in sources]))
            shares = [weight * each[dimension].share_below(knots) for each, weight in sources]
            self._curves.append((knots.astype(np.float64), _normal_quantile(np.sum(shares, 0))))

    def __call__(self, frames: Floats) -> Floats:
        """Values beyond all that were seen are warped as the extremes were."""
        warped = np.empty(frames.shape, np.float32)
        for dimension, (knots, normal) in enumerate(self._curves):
            warped[:, dimension] = np.interp(frames[:, dimension], knots, normal)
        return warped


def warp_whole(frames: Floats) -> Floats:
    """Warp by exact ranks among these frames."""
    warped = np.empty(frames.shape, np.float32)
    for dimension, column in enumerate(frames.T):
        _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
        warped[:, dimension] = _normal_quantile((counts.cumsum() - counts / 2) / len(column))[
            places
        ]
    return warped


def warp_sliding(frames: Floats, window: int) -> Floats:
    """Warp by rank in a centred window. Frames near an end use the nearest whole window."""
    if len(frames) <= window:
        return warp_whole(frames)
    half = window // 2
    warped = np.empty(frames.shape, np.float32)
    warped[:half] = warp_whole(frames[:window])[:half]
    warped[half + 1 - window :] = warp_whole(frames[-window:])[half + 1 :]
    normal = _normal_quantile(np.arange(2 * window) / (2 * window))
    windows = sliding_window_view(frames, window, axis=0)
    for first in range(0, len(windows), 1024):
        block = windows[first : first + 1024]
        centres = block[..., half]
        doubled_rank = np.zeros(centres.shape, np.uint16)
        for offset in range(window):
            doubled_rank += (block[..., offset] < centres).view("u1") + (
                block[..., offset] <= centres
            )
        warped[half + first : half + first + len(block)] = normal[doubled_rank]
    return warped
