"""Names for the array types in signatures, and the padding that kernels want."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]

LANES = 8


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned(*shape: int) -> Floats:
    """An empty float32 array that starts a cache line. Lanes that straddle two are slow."""
    room = np.empty(math.prod(shape) + 16, np.float32)
    return np.ndarray(shape, np.float32, room, -room.ctypes.data % 64)
