"""The fixed grid on which pitch is tracked, and the way from it to any other frame shift."""

import numpy as np

from emotk.arrays import Floats

RATE = 8000
HOP = 80
HOP_MS = 1000 * HOP / RATE


def at_shift(hertz: Floats, shift_ms: float, count: int) -> Floats:
    """Read `count` frames off a track: voiced as the nearest point is, and linear in between."""
    if shift_ms == HOP_MS or not count:
        return hertz[:count]
    position = np.minimum(np.arange(count) * (shift_ms / HOP_MS), len(hertz) - 1)
    before, after = hertz[position.astype(np.int64)], hertz[np.ceil(position).astype(np.int64)]
    share = position % 1
    nearest = np.where(share <= 0.5, before, after)
    between = before + share * (after - before)
    return np.asarray(np.where((before > 0) & (after > 0), between, nearest), np.float32)
