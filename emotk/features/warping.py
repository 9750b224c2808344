"""Feature warping: each dimension is mapped, by rank, to a standard normal distribution.

A value of rank R among N becomes Φ⁻¹((R - ½) / N). Ties share the mean of their ranks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from emotk.arrays import Floats, Integers

MAX_BINS = 4096
_VALUES_AT_ONCE = 2**20


@cache
def _quantiles_by_log_odds() -> tuple[Floats, Floats]:
    """A table of Φ⁻¹(p) by logit(p): so nearly linear that interpolation is good to 1e-6."""
    lower = np.linspace(-25, 0, 2501)
    quantiles = np.array([NormalDist().inv_cdf(each) for each in 1 / (1 + np.exp(-lower))])
    return np.append(lower, -lower[-2::-1]), np.append(quantiles, -quantiles[-2::-1])


def _normal_quantile(share: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        quantile: Floats = np.interp(np.log(share / (1 - share)), *_quantiles_by_log_odds())
    return quantile


def _ordered_bits(values: Floats) -> Integers:
    """The bits of float32 values as int32 that sort in the same order, on a roughly log scale."""
    bits = (values.astype(np.float32) + np.float32(0)).view(np.int32)  # adding 0 turns -0 into 0
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


def _sorting_order(values: Floats) -> Integers:
    """As argsort along the last axis, but quicker: each value's place is sorted along with it."""
    keys = _ordered_bits(values).astype(np.int64) << 32 | np.arange(values.shape[-1])
    keys.sort()
    return keys & 0xFFFFFFFF


@dataclass(frozen=True)
class Distribution:
    """A histogram of one dimension. Histograms can be summed in any order with the same result.

    A bin holds the float32 values that differ only in their last `coarseness` bits, the fewest
    bits that leave at most MAX_BINS bins. So with few distinct values the histogram is exact.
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
        """The empirical CDF: the share of frames under each value, plus half of those at it."""
        middles = (np.cumsum(self.counts) - self.counts / 2) / self.counts.sum()
        return np.interp(values, self.values, middles)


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


def is_matrix_of_distributions(matrix: Floats) -> bool:
    if matrix.ndim != 2 or len(matrix) < 2 or matrix.shape[1] % 2:
        return False
    return bool((matrix[1, 1::2] > 0).all() and np.isin(matrix[0, 0::2], range(33)).all())


def from_matrix(matrix: Floats) -> list[Distribution]:
    return [
        Distribution(values[counts > 0], counts[counts > 0].astype(np.float64), int(values[0]))
        for values, counts in zip(matrix.T[0::2], matrix.T[1::2], strict=True)
    ]


class SpeakerWarp:
    """x → Φ⁻¹(w F_speaker(x) + (1 - w) F_population(x)), with w = min(1, frames / `enough`)."""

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
        columns = frames.T.copy()
        for column, (knots, normal) in zip(columns, self._curves, strict=True):
            order = _sorting_order(column)  # np.interp is ten times as fast on sorted values
            column[order] = np.interp(column[order], knots, normal)
        return columns.T


def _normal_by_doubled_rank(count: int) -> Floats:
    """Φ⁻¹((R - ½) / N), indexed by 2R - 1, which is whole even where ties share their ranks."""
    return _normal_quantile(np.arange(2 * count) / (2 * count)).astype(np.float32)


def warp_whole(frames: Floats) -> Floats:
    """Warp by exact ranks among these frames."""
    if not frames.size:
        return frames.copy()
    columns, normal = frames.T.copy(), _normal_by_doubled_rank(len(frames))
    for part in np.array_split(columns, columns.size // _VALUES_AT_ONCE + 1):
        order = _sorting_order(part) + len(frames) * np.arange(len(part))[:, None]
        ascending = part.take(order)
        is_new = np.ones(part.shape, bool)
        is_new[:, 1:] = ascending[:, 1:] != ascending[:, :-1]
        starts = np.flatnonzero(is_new)
        ties = np.diff(starts, append=part.size)
        part.put(order, normal[2 * (starts % len(frames)) + ties].repeat(ties))
    return columns.T


def warp_sliding(frames: Floats, window: int) -> Floats:
    """Warp by rank in a centred window. Frames near an end use the nearest whole window."""
    from emotk.kernels.warping import warp_in_windows

    window, warped = min(window, len(frames)), np.empty(frames.shape, np.float32)
    warp_in_windows(frames.T.astype("f4", "C"), window, _normal_by_doubled_rank(window), warped)
    return warped
