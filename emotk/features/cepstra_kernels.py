"""The loops around the FFT in `cepstra`, and the filters along time."""

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.compiled import kernel


@kernel
def window_frames(
    signal: Floats, hop: int, emphasis: np.float32, window: Floats, out: Floats
) -> None:
    """Fill each row of `out` with a frame: less its mean, pre-emphasised, windowed and padded."""
    length = len(window)
    kept = np.float32(1) - emphasis
    for number in range(len(out)):
        frame, row = signal[number * hop : number * hop + length], out[number]
        total = np.float32(0)
        for at in range(length):
            total += frame[at] - frame[0]
        offset = kept * (frame[0] + total / np.float32(length))
        row[0] = (kept * frame[0] - offset) * window[0]
        for at in range(length - 1):
            row[at + 1] = (frame[at + 1] - emphasis * frame[at] - offset) * window[at + 1]
        padding = row[length:]
        for at in range(len(padding)):
            padding[at] = 0


@kernel
def filter_energies(
    parts: Floats, filters: Floats, supports: Integers, least: np.float32, out: Floats
) -> None:
    """`parts² @ filters.T`, but at least `least`, over just the support of each filter."""
    for frame in range(len(parts)):
        for number in range(len(filters)):
            energy = np.float32(0)
            for at in range(supports[number, 0], supports[number, 1]):
                energy += filters[number, at] * parts[frame, at] * parts[frame, at]
            out[frame, number] = max(energy, least)


@kernel
def rasta(values: Floats, pole: np.float32, out: Floats) -> None:
    """y[t] = pole·y[t-1] + 0.2x[t] + 0.1x[t-1] - 0.1x[t-3] - 0.2x[t-4], with y[0..3] = 0.

    It filters all columns of `values` but the last, c0, into the same columns of `out`.
    """
    for t in range(len(values)):
        for c in range(values.shape[1] - 1):
            out[t, c] = 0
        if t >= 4:
            now, one, three, four, before = (
                values[t],
                values[t - 1],
                values[t - 3],
                values[t - 4],
                out[t - 1],
            )
            for c in range(values.shape[1] - 1):
                change = np.float32(2) * (now[c] - four[c]) + one[c] - three[c]
                out[t, c] = pole * before[c] + np.float32(0.1) * change


@kernel
def fill_deltas(features: Floats, width: int) -> None:
    """Make each block of `width` columns the deltas of the block before it.

    A delta is HTK's regression over two frames each way, with the edge frames repeated.
    """
    last = len(features) - 1
    for first in range(0, features.shape[1] - width, width):
        for t in range(len(features)):
            back_two, back = features[max(t - 2, 0), first:], features[max(t - 1, 0), first:]
            on, on_two = features[min(t + 1, last), first:], features[min(t + 2, last), first:]
            slopes = features[t, first + width :]
            for c in range(width):
                slopes[c] = np.float32(0.1) * (
                    on[c] - back[c] + np.float32(2) * (on_two[c] - back_two[c])
                )
