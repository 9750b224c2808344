"""Ranks in a sliding window."""

import numpy as np

from emotk.arrays import Floats
from emotk.compiled import kernel


@kernel
def warp_in_windows(columns: Floats, window: int, normal: Floats, out: Floats) -> None:
    """`normal` has the result for each doubled rank. `out` is shaped as `columns.T`."""
    for dimension, column in enumerate(columns):
        for frame, value in enumerate(column):
            first = min(max(frame - window // 2, 0), len(column) - window)
            doubled_rank = np.int32(0)
            for at in range(np.uint64(first), np.uint64(first + window)):
                doubled_rank = np.int32(doubled_rank + (column[at] < value) + (column[at] <= value))
            out[frame, dimension] = normal[doubled_rank]
