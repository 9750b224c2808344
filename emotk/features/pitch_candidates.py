"""Candidate periods of each frame: the dips of YIN's or the AMDF's difference function."""

import numpy as np

from emotk.arrays import Floats
from emotk.kernels.compiled import kernel

LOW_PASS_LOSS = 2
"""Samples by which `low_passed` shortens a signal."""
CANDIDATES = 6
OCTAVES, COSTS, POWER, COLUMNS = 0, CANDIDATES, 2 * CANDIDATES, 2 * CANDIDATES + 1
"""A frame's row: log2 of each candidate's period in samples, their costs (cheapest first, infinite
where unused), and the mean of the difference function, which is power without the DC offset."""

_MAX_CMND = 0.85
# A formant that rings between two pulses of the glottis makes a dip too, but dies away. So a
# period this short (over 333 Hz) counts as no deeper than the dip at twice its length.
_RINGING_LAG = 24
# Multiples of the period dip as deep as the period does, give or take noise. So each octave of
# period has a cost, which grows with the noise: the depth of the frame's deepest dip.
_OCTAVE_COST = 0.01
_OCTAVE_COST_OF_NOISE = 0.2


@kernel
def low_passed(signal: Floats) -> Floats:
    """6 dB down at 2 kHz. A narrower band leaves one formant, whose ringing mimics pitch."""
    out = np.empty(len(signal) - LOW_PASS_LOSS, np.float32)
    for at in range(len(out)):
        out[at] = (
            np.float32(0.25) * (signal[at] + signal[at + 2]) + np.float32(0.5) * signal[at + 1]
        )
    return out


@kernel
def frame_candidates(
    differences: Floats,
    weights: Floats,
    squared: bool,
    shortest: float,
    longest: float,
    out: Floats,
) -> None:
    """Fill a row of `out` for each frame, whose d(τ) is the sum of its hops under `weights`.

    A dip's depth is YIN's cumulative mean normalised difference (CMND), d(τ) / mean(d(1..τ)): 0
    if periodic, 1 for noise. The AMDF is squared first, for the same scale and parabolic dips.
    """
    lags = differences.shape[1]
    curve = np.empty(lags, np.float32)
    running = np.empty(lags, np.float32)
    dips = np.empty(lags, np.int64)
    octaves = np.empty(lags, np.float32)
    depths = np.empty(lags, np.float32)
    for frame in range(len(out)):
        for lag in range(lags):
            curve[lag] = weights[0] * differences[frame, lag]
        for hop in range(1, len(weights)):
            weight, row = weights[hop], np.uint64(frame + hop)
            for lag in range(lags):
                curve[lag] += weight * differences[row, lag]
        if not squared:
            for lag in range(lags):
                curve[lag] *= curve[lag]

        total = np.float32(0)
        found = np.uint64(0)
        before, here = curve[0], curve[1]
        for lag in range(1, lags - 1):
            after = curve[lag + 1]
            total += here
            running[lag] = total
            dips[found] = lag
            found += np.uint64((here < before) & (here <= after) & (here * np.float32(lag) < total))
            before, here = here, after
        out[frame, POWER] = total / (lags - 2)

        kept = 0
        for index in range(found):
            period, depth = _interpolate_dip(curve, running, dips[index])
            twice = int(2 * period + 0.5)
            if period < _RINGING_LAG and twice < lags - 2:
                twice += int(curve[twice + 1] < curve[twice]) - int(curve[twice - 1] < curve[twice])
                depth = max(depth, _interpolate_dip(curve, running, twice)[1])
            if depth < _MAX_CMND and shortest <= period <= longest:
                octaves[kept], depths[kept] = np.log2(np.float32(period)), depth
                kept += 1
        _keep_cheapest(octaves, depths, kept, out, frame)


@kernel
def _interpolate_dip(curve: Floats, running: Floats, lag: int) -> tuple[float, float]:
    """The period and CMND at the minimum near `lag`, by parabolic interpolation if it is a dip."""
    before, here, after = curve[lag - 1], curve[lag], curve[lag + 1]
    offset = 0.0
    if here < before and here <= after:
        offset = 0.5 * (before - after) / ((before - here) + (after - here))
    return lag + offset, max(here - 0.25 * (before - after) * offset, 0.0) * lag / running[lag]


@kernel
def _keep_cheapest(octaves: Floats, depths: Floats, count: int, out: Floats, frame: int) -> None:
    for slot in range(CANDIDATES):
        out[frame, OCTAVES + slot], out[frame, COSTS + slot] = 0, np.inf
    deepest = 1.0
    for index in range(count):
        deepest = min(deepest, depths[index])
    octave_cost = _OCTAVE_COST + _OCTAVE_COST_OF_NOISE * deepest
    for index in range(count):
        cost = depths[index] + octave_cost * octaves[index]
        slot = min(index, CANDIDATES)
        while slot > 0 and cost < out[frame, COSTS + slot - 1]:
            if slot < CANDIDATES:
                out[frame, COSTS + slot] = out[frame, COSTS + slot - 1]
                out[frame, OCTAVES + slot] = out[frame, OCTAVES + slot - 1]
            slot -= 1
        if slot < CANDIDATES:
            out[frame, OCTAVES + slot], out[frame, COSTS + slot] = octaves[index], cost
    # The octave cost ranks a frame's dips; it must not make low voices less voiced than high ones.
    for slot in range(CANDIDATES):
        out[frame, COSTS + slot] -= octave_cost * out[frame, OCTAVES]
