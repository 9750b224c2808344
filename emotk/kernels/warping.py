"""Short-time feature warping: each value's rank in a sliding window, mapped to a normal."""

import numpy as np

from emotk.arrays import Floats
from emotk.kernels.compiled import kernel


@kernel
def warp_in_windows(columns: Floats, window: int, normal: Floats, out: Floats) -> None:
    """`normal[2R - 1]` is the warped value of rank R. `out` is shaped as `columns.T`."""
    for dimension in range(len(columns)):
        column = columns[dimension]
        for frame in range(len(column)):
            first = min(max(frame - window // 2, 0), len(column) - window)
            value, near, doubled_rank = column[frame], column[first:], np.float32(0)
            for at in range(window):
                doubled_rank += np.float32(near[at] < value) + np.float32(near[at] <= value)
            out[frame, dimension] = normal[int(doubled_rank)]
