"""Filters along time: RASTA and deltas."""

import numpy as np

from emotk.arrays import Floats
from emotk.kernels.compiled import kernel


@kernel
def rasta(values: Floats, pole: np.float32, out: Floats) -> None:
    """y[t] = pole·y[t-1] + 0.2x[t] + 0.1x[t-1] - 0.1x[t-3] - 0.2x[t-4], with y[0..3] = 0.

    It filters all columns of `values` but the last, c0, into the same columns of `out`.
    """
    for t in range(len(values)):
        for c in range(values.shape[1] - 1):
            out[t, c] = 0
        if t >= 4:
            now, one, three, four = values[t], values[t - 1], values[t - 3], values[t - 4]
            before = out[t - 1]
            for c in range(values.shape[1] - 1):
                change = np.float32(2) * (now[c] - four[c]) + one[c] - three[c]
                out[t, c] = pole * before[c] + np.float32(0.1) * change


@kernel
def fill_deltas(features: Floats, width: int) -> None:
    """Make each block of `width` columns the deltas of the block before it.

    As in HTK, Δx[t] = (x[t+1] - x[t-1] + 2 (x[t+2] - x[t-2])) / 10, with the edge frames repeated.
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
