"""Filter-bank energies of eight frames at once, one in each SIMD lane.

numpy's FFT alone takes twice as long as all of this. A complex point is two consecutive vectors:
the real parts, then the imaginary parts.
"""

from typing import Any

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.kernels.compiled import kernel
from emotk.kernels.lanes import broadcast, load, maximum, store
from emotk.kernels.padding import LANES

_POINT = 2 * LANES
_BLOCK = 256


@kernel
def interleaved(signal: Floats, stride: int, length: int) -> Floats:
    """Lane i holds `length` samples from `i * stride`, and zeros past the signal's end."""
    by_lane = np.empty(length * LANES, np.float32)
    for first in range(0, length, _BLOCK):  # so that what is written stays in the cache
        block = by_lane[first * LANES : (first + _BLOCK) * LANES]
        for lane in range(LANES):
            own = signal[lane * stride + first :][: len(block) // LANES]
            for at in range(len(own)):
                block[np.uint64(at * LANES + lane)] = own[at]
            for at in range(len(own), len(block) // LANES):
                block[np.uint64(at * LANES + lane)] = 0
    return by_lane


@kernel
def _window(signal: Floats, first: int, emphasis: np.float32, window: Floats, out: Floats) -> None:
    """The frame from sample `first`: less its mean, pre-emphasised, windowed and padded."""
    length, start = len(window), first * LANES
    # Sums are taken from the first sample, so that a large offset costs no precision.
    before, even, odd = load(signal, start), broadcast(0), broadcast(0)
    for at in range(start + LANES * (length % 2), start + LANES * length, 2 * LANES):
        even += load(signal, at) - before
        odd += load(signal, at + LANES) - before
    mean = before + (even + odd) * (1 / length)
    before -= mean
    for at in range(length):
        sample = load(signal, start + at * LANES) - mean
        store(out, at * LANES, (sample - before * emphasis) * window[at])
        before = sample
    for at in range(length * LANES, len(out), LANES):
        store(out, at, broadcast(0))


@kernel
def _point(points: Floats, at: int) -> tuple[Any, Any]:
    return load(points, at), load(points, at + LANES)


@kernel
def _store_rotated(points: Floats, at: int, real: Any, imaginary: Any, cos: Any, sin: Any) -> None:
    store(points, at, real * cos - imaginary * sin)
    store(points, at + LANES, real * sin + imaginary * cos)


@kernel
def _fft(points: Floats, twiddles: Floats) -> None:
    """An in-place radix-2² FFT, by decimation in frequency. Bins come out bit-reversed."""
    size = len(points) // _POINT
    while size >= 4:
        quarter, stride = size // 4 * _POINT, len(twiddles) // size
        for place in range(size // 4):
            one = np.uint64(place * stride)
            two, three = one + one, one + one + one
            cos1, sin1 = twiddles[one, 0], twiddles[one, 1]
            cos2, sin2 = twiddles[two, 0], twiddles[two, 1]
            cos3, sin3 = twiddles[three, 0], twiddles[three, 1]
            a = place * _POINT
            while a < len(points):
                b, c, d = a + quarter, a + 2 * quarter, a + 3 * quarter
                (ar, ai), (br, bi) = _point(points, a), _point(points, b)
                (cr, ci), (dr, di) = _point(points, c), _point(points, d)
                ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
                br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
                store(points, a, ar + br)
                store(points, a + LANES, ai + bi)
                _store_rotated(points, b, ar - br, ai - bi, cos2, sin2)
                _store_rotated(points, c, cr + di, ci - dr, cos1, sin1)
                _store_rotated(points, d, cr - di, ci + dr, cos3, sin3)
                a += 4 * quarter
        size //= 4
    if size == 2:  # an odd power of two leaves one radix-2 pass
        for pair in range(0, len(points), 2 * _POINT):
            for at in (pair, pair + LANES):
                early, late = load(points, at), load(points, at + _POINT)
                store(points, at, early + late)
                store(points, at + _POINT, early - late)


@kernel
def _powers(points: Floats, twiddles: Floats, order: Integers, bins: range, out: Floats) -> None:
    """The real signal's power spectrum, from the FFT of its even samples plus i times its odd."""
    for k in bins:
        own, mirror = order[k] * _POINT, order[np.uint64(len(order) - 1 - k)] * _POINT
        (ar, ai), (br, bi) = _point(points, own), _point(points, mirror)
        cos, sin = twiddles[k, 0], twiddles[k, 1]
        real = ar + br + (ai + bi) * cos + (ar - br) * sin
        imaginary = ai - bi + (ai + bi) * sin - (ar - br) * cos
        store(out, k * LANES, (real * real + imaginary * imaginary) * 0.25)


@kernel
def filter_energies(
    signal: Floats,
    hop: int,
    emphasis: np.float32,
    window: Floats,
    twiddles: Floats,
    order: Integers,
    filters: Floats,
    supports: Integers,
    floor: np.float32,
    out: Floats,
) -> None:
    """Fill `out`, shaped (frames, filters). Each lane takes a run of consecutive frames."""
    run = -(-len(out) // LANES)
    by_lane = interleaved(signal, run * hop, (run - 1) * hop + len(window))
    points = np.empty(len(twiddles) * LANES, np.float32)
    powers = np.empty(len(order) * LANES, np.float32)
    energies = np.empty((len(filters), LANES), np.float32)
    for step in range(run):
        _window(by_lane, step * hop, emphasis, window, points)
        _fft(points, twiddles)
        _powers(points, twiddles, order, range(supports[0, 0], supports[-1, 1]), powers)
        for number in range(len(filters)):
            energy = broadcast(0)
            for k in range(supports[number, 0], supports[number, 1]):
                energy += load(powers, k * LANES) * filters[number, k]
            store(energies, number * LANES, maximum(floor, energy))
        for lane, frame in enumerate(range(step, len(out), run)):
            for number in range(len(filters)):
                out[np.uint64(frame), number] = energies[number, np.uint64(lane)]
