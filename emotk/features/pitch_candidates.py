"""Candidate periods of each frame: the dips of YIN's or the AMDF's difference function."""

import numpy as np

from emotk.arrays import Floats
from emotk.compiled import kernel
from emotk.features.pitch_grid import HOP

CANDIDATES = 6
"""The most that a frame keeps."""

_SHALLOWEST_DIP = 0.8


@kernel
def hop_differences(signal: Floats, squared: bool, out: Floats) -> None:
    """Fill out[hop, lag] with the sum of |x[n] - x[n + lag]|, or its square, over one hop.

    Each pair straddles n, so every lag describes the same instant. Overlapping windows then share
    these sums, and the constant HOP lets the compiler unroll them.
    """
    hops, lags = out.shape
    for hop in range(hops):
        for lag in range(lags):
            # Unsigned indices spare the check for negative ones, which would stop vectorising.
            early = np.uint64(hop * HOP + lags // 2 - lag // 2)
            late = early + np.uint64(lag)
            total = np.float32(0)
            if squared:
                for n in range(HOP):
                    step = signal[early + np.uint64(n)] - signal[late + np.uint64(n)]
                    total += step * step
            else:
                for n in range(HOP):
                    total += abs(signal[early + np.uint64(n)] - signal[late + np.uint64(n)])
            out[hop, lag] = total


@kernel
def pick_dips(
    differences: Floats,
    weights: Floats,
    squared: bool,
    shortest: float,
    longest: float,
    octave_cost: float,
    octaves: Floats,
    costs: Floats,
    power: Floats,
) -> None:
    """Fill each frame's row with its cheapest dips, best first, and note the frame's power.

    A frame is the sum of consecutive hops under `weights`. `octaves` is log2 of the period.
    """
    lags = differences.shape[1]
    curve = np.empty(lags, np.float32)
    running = np.empty(lags, np.float32)
    dips = np.empty(lags, np.int64)
    for frame in range(len(power)):
        for lag in range(lags):
            curve[lag] = 0
        for hop in range(len(weights)):
            weight = weights[hop]
            for lag in range(lags):
                curve[lag] += weight * differences[frame + hop, lag]
        if not squared:
            for lag in range(lags):
                curve[lag] *= curve[lag]
        total = np.float32(0)
        found = 0
        for lag in range(1, lags - 1):
            here = curve[lag]
            total += here
            running[lag] = total
            dips[found] = lag
            found += (here < curve[lag - 1]) & (here <= curve[lag + 1])
        power[frame] = total / (lags - 2)
        for slot in range(CANDIDATES):
            costs[frame, slot] = np.inf
            octaves[frame, slot] = 0
        for index in range(found):
            lag = dips[index]
            before, here, after = curve[lag - 1], curve[lag], curve[lag + 1]
            offset = 0.5 * (before - after) / (before - 2 * here + after)
            depth = (here - 0.25 * (before - after) * offset) * lag / running[lag]
            period = lag + offset
            if not (depth < _SHALLOWEST_DIP and shortest <= period <= longest):
                continue
            octave = np.log2(np.float32(period))
            cost = max(depth, 0.0) + octave_cost * octave
            slot = CANDIDATES - 1
            if cost >= costs[frame, slot]:
                continue
            while slot > 0 and cost < costs[frame, slot - 1]:
                costs[frame, slot] = costs[frame, slot - 1]
                octaves[frame, slot] = octaves[frame, slot - 1]
                slot -= 1
            costs[frame, slot] = cost
            octaves[frame, slot] = octave
        # The bias ranks a frame's dips; it must not make low voices less voiced than high ones.
        bias = octave_cost * octaves[frame, 0]
        for slot in range(CANDIDATES):
            costs[frame, slot] -= bias
