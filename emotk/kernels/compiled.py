"""Compiling the few kernels that numpy cannot do quickly. Importing this costs numba's start-up."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import xxhash
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

from emotk import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise, but infinities keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
# numba watches only a kernel's own file, and not those that it takes code or constants from.
_CALLED_CODE = (
    __version__,
    xxhash.xxh3_64_intdigest(Path(__file__).with_name("lanes.py").read_bytes()),
)


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, fitted to many short jobs. It uses numba's internals, hence the pinned range.

    numba numbers a function's files as it finds them, so two jobs that compile at once for other
    processors or types can end up with each other's code. Here each variant has its own name.
    """

    def _choose_file(self, signature: Any, codegen: Any) -> None:
        key = _CALLED_CODE, self._index_key(signature, codegen)
        variant = xxhash.xxh3_64_hexdigest(repr(key).encode())
        name, stamp = f"{self._impl.filename_base}.{variant}", self._impl.locator.get_source_stamp()
        self._cache_file = IndexDataCacheFile(self._cache_path, name, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first set up its whole compiler: 0.35 s that loading does not need.
        rtsys.initialize(context)
        self._choose_file(signature, context.codegen())
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        self._choose_file(signature, result.codegen)
        with suppress(OSError):
            super().save_overload(signature, result)


def kernel(function: Function) -> Function:
    """Compile on first use, keep the code on disk, and release the GIL while it runs."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder can be written, so each run compiles
        compiled._cache = _Cache(function)
    return cast(Function, compiled)
