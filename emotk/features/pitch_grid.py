"""Pitch is always tracked at 8 kHz every 10 ms, and then interpolated to other frame shifts."""

import numpy as np

from emotk.arrays import Floats

RATE = 8000
HOP = 80
HOP_MS = 1000 * HOP / RATE


def at_shift(hertz: Floats, shift_ms: float, count: int) -> Floats:
    """`count` frames of a track: linear between two voiced points, else the nearest point."""
    if shift_ms == HOP_MS or not count:
        return hertz[:count]
    position = np.minimum(np.arange(count) * (shift_ms / HOP_MS), len(hertz) - 1)
    before, after = hertz[position.astype(np.int64)], hertz[np.ceil(position).astype(np.int64)]
    share = position % 1
    nearest = np.where(share <= 0.5, before, after)
    between = before + share * (after - before)
    return np.asarray(np.where((before > 0) & (after > 0), between, nearest), np.float32)
