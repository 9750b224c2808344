"""Names for the array types in signatures."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
Rows = Callable[[Integers], Floats]
"""Gives the rows with these numbers, of a matrix that is too large to hold."""
