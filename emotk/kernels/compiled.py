"""Compiling the few kernels that numpy cannot do quickly. Importing this costs numba's start-up."""

import os
import re
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import xxhash
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise, but infinities keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from emotk(\S*) import (.*)", re.M)


@cache
def _digest_of_sources(path: Path) -> str:
    """A hash of a module and of all the emotk modules that it imports.

    A kernel inlines their code and constants, but numba's cache watches only the kernel's own file.
    """
    digest, waiting, read = xxhash.xxh3_64(), [path], set()
    while waiting:
        if (module := waiting.pop()) not in read and module.is_file():
            read.add(module)
            digest.update(source := module.read_bytes())
            for package, names in _IMPORT.findall(source.decode()):
                folder = _PACKAGE.joinpath(*package.split("."))
                waiting.append(folder.with_suffix(".py"))
                waiting += [folder / f"{name}.py" for name in re.findall(r"\w+", names)]
    return digest.hexdigest()


def _use_temporary_cache() -> None:
    """Where neither the install nor the home can be written, as in many containers."""
    folder = Path(tempfile.gettempdir(), f"emotk-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    # Cached code is run, so nobody else may be able to put it there.
    if (status.st_uid, status.st_mode) == (os.getuid(), stat.S_IFDIR | 0o700):
        numba.config.CACHE_DIR = str(folder)


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, made safe for parallel jobs. It uses internals, so numba's version is pinned.

    numba numbers a function's files as it finds them, so two jobs that compile at once for other
    processors or types can end up with each other's code. Here each variant has its own name.
    """

    def _choose_file(self, signature: Any, codegen: Any) -> None:
        sources = _digest_of_sources(Path(self._py_func.__code__.co_filename))
        key = sources, self._index_key(signature, codegen)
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
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:
        with suppress(RuntimeError, OSError):  # with no folder at all, each run compiles
            _use_temporary_cache()
            compiled._cache = _Cache(function)
    return compiled
