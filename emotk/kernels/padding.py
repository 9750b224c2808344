"""Padding and memory alignment for SIMD kernels. Importing this does not load numba."""

import ctypes
import math

import numpy as np

from emotk.arrays import Floats

LANES = 8
"""The SIMD width, in float32 values."""


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def aligned_empty(*shape: int) -> Floats:
    """An empty float32 array, aligned to a cache line. A kernel may read 64 values past its end."""
    buffer = np.empty(math.prod(shape) + 16 + 64, np.float32)
    address = ctypes.addressof(ctypes.c_char.from_buffer(buffer.data))  # quicker than .ctypes.data
    return np.ndarray(shape, np.float32, buffer, -address % 64)
