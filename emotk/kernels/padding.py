"""The padding and alignment that kernels want. Importing this does not load numba."""

import math

import numpy as np

from emotk.arrays import Floats

LANES = 8


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned(*shape: int) -> Floats:
    """An empty float32 array that starts a cache line. Lanes that straddle two are slow.

    A kernel may read 64 values past its end.
    """
    room = np.empty(math.prod(shape) + 16 + 64, np.float32)
    return np.ndarray(shape, np.float32, room, -room.ctypes.data % 64)
