"""A sparse matrix that multiplies dense ones. Importing this costs numba's start-up."""

from dataclasses import dataclass

import numpy as np

from emotk.arrays import Booleans, Floats, Integers
from emotk.kernels.compiled import kernel
from emotk.kernels.lanes import load, store
from emotk.kernels.padding import LANES, aligned, whole_lanes


@kernel
def _multiply(
    rows: Integers, columns: Integers, values: Floats, dense: Floats, out: Floats
) -> None:
    width = dense.shape[1]
    for first in range(0, width, LANES):
        for at in range(len(values)):
            place, added = rows[at] * width + first, load(dense, columns[at] * width + first)
            store(out, place, load(out, place) + added * values[at])


@dataclass(frozen=True)
class Sparse:
    rows: Integers
    columns: Integers
    values: Floats
    shape: tuple[int, int]

    def transposed(self) -> "Sparse":
        return Sparse(self.columns, self.rows, self.values, self.shape[::-1])

    def __getitem__(self, kept: Booleans) -> "Sparse":
        own, places = kept[self.rows], np.cumsum(kept) - 1
        shape = int(kept.sum()), self.shape[1]
        return Sparse(places[self.rows[own]], self.columns[own], self.values[own], shape)

    def __matmul__(self, dense: Floats) -> Floats:
        """The sums are in float32."""
        width = dense.shape[1]
        padded, product = (aligned(size, whole_lanes(width)) for size in self.shape[::-1])
        padded[:, :width], padded[:, width:], product[:] = dense, 0, 0
        _multiply(self.rows, self.columns, self.values, padded, product)
        return product[:, :width].astype(np.float64)
