"""The difference functions of YIN and the AMDF, for eight stretches of a signal at once."""

from typing import Any

import numpy as np

from emotk.arrays import Floats
from emotk.kernels.compiled import kernel
from emotk.kernels.lanes import absolute, broadcast, load, store
from emotk.kernels.padding import LANES
from emotk.kernels.spectra import interleaved

LAG_GROUP = 4
"""The number of lags is a multiple of this."""


@kernel
def _group(by_lane: Floats, first: int, lag: int, hop: int, squared: bool, sums: Floats) -> None:
    """The sums for `LAG_GROUP` lags from `lag`, which share their loads."""
    sum0, sum1, sum2, sum3 = broadcast(0), broadcast(0), broadcast(0), broadcast(0)
    earlier = load(by_lane, (first - 1) * LANES)
    late, later = load(by_lane, (first + lag) * LANES), load(by_lane, (first + lag + 1) * LANES)
    for n in range(first, first + hop):
        early, latest = load(by_lane, n * LANES), load(by_lane, (n + lag + 2) * LANES)
        sum0 = _added(sum0, early - late, squared)
        sum1 = _added(sum1, early - later, squared)
        sum2 = _added(sum2, earlier - later, squared)
        sum3 = _added(sum3, earlier - latest, squared)
        earlier, late, later = early, later, latest
    store(sums, lag * LANES, sum0)
    store(sums, (lag + 1) * LANES, sum1)
    store(sums, (lag + 2) * LANES, sum2)
    store(sums, (lag + 3) * LANES, sum3)


@kernel
def _added(total: Any, difference: Any, squared: bool) -> Any:
    return total + difference * difference if squared else total + absolute(difference)


@kernel
def hop_differences(signal: Floats, hop: int, squared: bool, out: Floats) -> None:
    """Fill out[t, lag] with the sum of |x[n] - x[n + lag]|, or its square, over hop t.

    Pairs are centred on the hop, so all lags describe one instant. Overlapping windows share these
    sums. Each lane takes a run of consecutive hops.
    """
    hops, lags = out.shape
    run = -(-hops // LANES)
    by_lane = interleaved(signal, run * hop, run * hop + lags + 1)
    sums = np.empty((lags, LANES), np.float32)
    for step in range(run):
        for lag in range(0, lags, LAG_GROUP):
            _group(by_lane, step * hop + lags // 2 - lag // 2, lag, hop, squared, sums)
        for lane, row in enumerate(range(step, hops, run)):
            for lag in range(lags):
                out[np.uint64(row), lag] = sums[lag, np.uint64(lane)]
