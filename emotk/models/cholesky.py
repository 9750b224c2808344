"""Solving with a large symmetric matrix, in float32 and in the memory of one such matrix.

numpy's own solvers would hold several copies in float64. Here a matrix is a list of strips: some
rows each, from the diagonal to the right edge.
"""

from collections.abc import Sequence

import numpy as np

from emotk.arrays import Booleans, Floats
from emotk.errors import EmotkError

STRIP_ROWS = 384


def zero_strips(size: int) -> list[Floats]:
    widths = range(size, 0, -STRIP_ROWS)
    return [np.zeros((min(STRIP_ROWS, width), width), np.float32) for width in widths]


def add_products(strips: Sequence[Floats], left: Floats, right: Floats) -> None:
    """Add `left.T @ right`, which must be symmetric, to the matrix's last strips."""
    for strip in strips:
        first = right.shape[1] - strip.shape[1]
        strip += left[:, first : first + len(strip)].T @ right[:, first:]


def _inverse(upper: Floats) -> Floats:
    """Of a triangular matrix, by halves: numpy's would take eight times the work."""
    if len(upper) <= 32:
        return np.linalg.inv(upper)
    half = len(upper) // 2
    early, late = _inverse(upper[:half, :half]), _inverse(upper[half:, half:])
    return np.block([[early, -early @ upper[:half, half:] @ late], [0 * upper[half:, :half], late]])


class Cholesky:
    """The factor R of a matrix plus `penalty` on its diagonal, which is RᵀR."""

    def __init__(self, strips: Sequence[Floats], penalty: float) -> None:
        # This much keeps float32 rounding from making the matrix indefinite.
        penalty += 1e-6 * max(float(each.diagonal().max()) for each in strips)
        self._parts: list[tuple[slice, Floats, Floats]] = []
        """Each strip's rows, the inverse of its block on the diagonal, and the rest of it."""
        left, first = [each.copy() for each in strips], 0
        while left:
            strip = left.pop(0)
            count = len(strip)
            try:
                block = np.linalg.cholesky(strip[:, :count] + penalty * np.eye(count), upper=True)
            except np.linalg.LinAlgError:
                raise EmotkError(
                    "the vectors are too alike for this --penalty. Raise it."
                ) from None
            inverse = _inverse(block).astype(np.float32)
            rest = inverse.T @ strip[:, count:]
            add_products(left, -rest, rest)
            self._parts.append((slice(first, first + count), inverse, rest))
            first += count

    def half_solve(self, right: Floats | Booleans) -> Floats:
        """R⁻ᵀ times `right`."""
        values = right.astype(np.float32)
        for rows, inverse, rest in self._parts:
            values[rows] = inverse.T @ values[rows]
            values[rows.stop :] -= rest.T @ values[rows]
        return values

    def solve(self, right: Floats) -> Floats:
        values = self.half_solve(right)
        for rows, inverse, rest in reversed(self._parts):
            values[rows] = inverse @ (values[rows] - rest @ values[rows.stop :])
        return values
