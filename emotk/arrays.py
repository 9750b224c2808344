"""Names for the array types in signatures, and one setting of numpy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]


@contextmanager
def row_by_row() -> Iterator[None]:
    """Halve the cost of broadcasting over rows of a few hundred values.

    numpy copies rows that are shorter than its buffer into the buffer before it works on them.
    """
    with np.errstate():  # restores the size
        np.setbufsize(256)
        yield
