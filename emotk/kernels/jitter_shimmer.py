"""Jitter, shimmer and the normalised cross-correlation of neighbouring glottal cycles."""

import math

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.kernels.compiled import kernel

_SEARCH = 0.12
"""A cycle is looked for within this share of the tracked period."""


@kernel
def _next_cycle(
    signal: Floats, first: int, period: float, correlations: Floats
) -> tuple[float, float, float]:
    """Match the cycle at `first` with the next: its length, their correlation, the gain in dB."""
    length = int(period + 0.5)
    cycle = signal[first : first + length]
    shortest = int(period * (1 - _SEARCH)) - 1
    count = int(period * (1 + _SEARCH)) + 3 - shortest
    own = np.float32(1e-20)
    for at in range(length):
        own += cycle[at] * cycle[at]
    best, gain = 0, 0.0
    for lag in range(count):
        following = signal[first + shortest + lag :]
        product, energy = np.float32(0), np.float32(1e-20)
        for at in range(length):
            product += cycle[at] * following[at]
            energy += following[at] * following[at]
        correlations[lag] = product / math.sqrt(float(own) * float(energy))
        if lag == 1 or (1 < lag < count - 1 and correlations[lag] > correlations[best]):
            best, gain = lag, float(energy / own)
    before, peak, after = correlations[best - 1], correlations[best], correlations[best + 1]
    shift = max(-0.5, min(0.5, 0.5 * (after - before) / max(2 * peak - before - after, 1e-6)))
    return shortest + best + shift, peak + 0.25 * (after - before) * shift, 10 * math.log10(gain)


@kernel
def measure_cycles(signal: Floats, middles: Integers, periods: Floats, out: Floats) -> None:
    """Fill `out` with the correlation, jitter and shimmer of the three cycles around each middle.

    Jitter is the change in length from one cycle to the next, as a share of the period; shimmer is
    the mean change in level, in dB. The signal must reach three periods past each middle.
    """
    correlations = np.empty(int(2 * _SEARCH * max(periods)) + 8, np.float32)
    for frame in range(len(middles)):
        period = float(periods[frame])
        first = middles[frame] - int(1.5 * period)
        length, correlation, gain = _next_cycle(signal, first, period, correlations)
        second = first + int(length + 0.5)
        next_length, next_correlation, next_gain = _next_cycle(signal, second, period, correlations)
        out[frame, 0] = 0.5 * (correlation + next_correlation)
        out[frame, 1] = abs(next_length - length) / period
        out[frame, 2] = 0.5 * (abs(gain) + abs(next_gain))
