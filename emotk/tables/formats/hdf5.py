"""What HDF5 archives and models share: opening them safely, and their datasets.

Datasets go through h5py's low-level calls, which cost a third as much as the usual ones.
"""

import errno
import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5f, h5l, h5p, h5s, h5t
from numpy.typing import NDArray

from emotk import files
from emotk.errors import EmotkError, damaged
from emotk.tables.entry import MAX_VALUES
from emotk.tables.formats import node_records, old_graphs
from emotk.tables.lineage import Lineage, reading_record
from emotk.tables.node import Node
from emotk.tables.text.lists import HDF5_SIGNATURE, describe_bytes
from emotk.tables.text.names import RESERVED_GROUP

TABLE = "table"
FAULTS = (OSError, KeyError, ValueError, TypeError, RuntimeError, IndexError, UnicodeError)
"""All that h5py raises on a damaged file."""

_WRITE_FAULTS = (OSError, RuntimeError, ValueError)
_MOST_COMPRESSION = 1100
"""Just over the most that gzip can pack."""

_NO_TIMES = h5p.create(h5p.DATASET_CREATE)
_NO_TIMES.set_obj_track_times(False)


def is_hdf5(path: str) -> bool:
    with Path(path).open("rb") as file:
        return file.read(8) == HDF5_SIGNATURE


@contextmanager
def refusing_damage(path: str) -> Iterator[None]:
    try:
        yield
    except FAULTS:
        raise damaged(path) from None


def _small_cache(file: h5py.File) -> None:
    """Each dataset is touched once, and a full metadata cache takes hundreds of megabytes."""
    config = file.id.get_mdc_config()
    config.set_initial_size, config.initial_size = True, 2**19
    config.min_size = config.max_size = 2**19
    file.id.set_mdc_config(config)


def open_file(path: str, expected: str) -> h5py.File:
    """Open to read, with no lock: files are never written in place, and NFS may lack locks."""
    files.note_input(path)
    with Path(path).open("rb") as raw:
        head = raw.read(256)
    if not head.startswith(HDF5_SIGNATURE):
        found = describe_bytes(head) or ("text" if head else "empty")
        raise EmotkError(f"{path} is {found}, but {expected} in HDF5 was expected.")
    with refusing_damage(path):
        file = h5py.File(path, "r", locking=False)
    _small_cache(file)
    return file


def _system_error(error: Exception) -> OSError:
    """Turn HDF5's account of a failed write, such as to a full disk, into the system's own."""
    code = re.search(r"errno = (\d+)", str(error))
    return OSError(int(code[1]) if code else errno.EIO, "cannot write")


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except _WRITE_FAULTS as error:
        raise _system_error(error) from None


@contextmanager
def create_file(path: Path, kind: str, lineage: Lineage, graph: Node | None) -> Iterator[h5py.File]:
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_libver_bounds(h5f.LIBVER_V18, h5f.LIBVER_V18)
    access.set_file_locking(False, True)
    # Buffered data would be written in a destructor, where a full disk cannot be reported.
    access.set_sieve_buf_size(0)
    access.set_meta_block_size(2**14 if kind == TABLE else 2**11)
    creation = h5p.create(h5p.FILE_CREATE)
    creation.set_obj_track_times(False)
    with _writing():
        file = h5py.File(h5f.create(os.fsencode(path), h5f.ACC_TRUNC, creation, access))
    try:
        _small_cache(file)
        reserved = file.create_group(RESERVED_GROUP)
        write_strings(reserved.id, "kind", [kind])
        write_strings(reserved.id, "lineage", [lineage.to_json()])
        records, arrays = node_records.encode(graph)
        write_strings(reserved.id, "graph", [records])
        for name, array in arrays.items():
            write_array(reserved.id, f"graph.{name}", array)
        yield file
        with _writing():
            file.close()
    finally:
        with suppress(*FAULTS):
            file.close()


def _require_local(group: Any, name: bytes, path: str) -> None:
    if group.links.get_info(name).type != h5l.TYPE_HARD:
        raise EmotkError(f"{path}: {name.decode()} is a link, and emotk follows none.")


def reserved_group(file: h5py.File, path: str) -> Any | None:
    """emotk's own group; None in a file from another tool."""
    name = RESERVED_GROUP.encode()
    if not file.id.links.exists(name):
        return None
    _require_local(file.id, name, path)
    return h5py.h5g.open(file.id, name)


def open_dataset(group: Any, name: str, path: str) -> Any:
    """Open a dataset whose values are numbers, and lie in this file."""
    encoded = name.encode()
    if b"/" in encoded:
        raise KeyError(name)
    _require_local(group, encoded, path)
    dataset = h5d.open(group, encoded)
    if dataset.get_offset() is None:
        layout = dataset.get_create_plist()
        if layout.get_layout() == h5d.VIRTUAL or layout.get_external_count():
            raise EmotkError(f"{path}: {name} is stored in another file, and emotk reads none.")
    return dataset


_type_of = cache(h5t.py_create)
_space_of = lru_cache(1024)(h5s.create_simple)


def read_into(dataset: Any, array: NDArray[Any]) -> NDArray[Any]:
    if array.size:
        dataset.read(h5s.ALL, h5s.ALL, array, _type_of(array.dtype))
    return array


def read_slice(dataset: Any, first: int, array: NDArray[Any]) -> NDArray[Any]:
    if array.size:
        part = dataset.get_space()
        part.select_hyperslab((first,), array.shape)
        dataset.read(_space_of(array.shape), part, array, _type_of(array.dtype))
    return array


def read_array(group: Any, name: str, path: str, kinds: str = "fiu") -> NDArray[Any]:
    """`kinds` are the letters of the numpy types that it may have."""
    dataset = open_dataset(group, name, path)
    most = min(MAX_VALUES, _MOST_COMPRESSION * dataset.get_storage_size())
    if dataset.dtype.kind not in kinds or math.prod(dataset.shape) > most:
        raise damaged(path)
    return read_into(dataset, np.empty(dataset.shape, dataset.dtype))


def write_array(group: Any, name: str, array: NDArray[Any]) -> int:
    """Give the offset of its values in the file; 0 if it has none."""
    array = np.ascontiguousarray(array)
    stored = _type_of(array.dtype)
    shape = _space_of(array.shape)
    try:
        dataset = h5d.create(group, name.encode(), stored, shape, _NO_TIMES)
        if not array.size:
            return 0
        dataset.write(h5s.ALL, h5s.ALL, array, stored)
    except _WRITE_FAULTS as error:
        raise _system_error(error) from None
    return int(dataset.get_offset())


def write_strings(group: Any, name: str, strings: Sequence[str]) -> None:
    """Store UTF-8 lines as one array of bytes, far quicker than HDF5's own strings."""
    text = "".join(f"{each}\n" for each in strings)
    write_array(group, name, np.frombuffer(text.encode(), np.uint8))


def read_strings(group: Any, name: str, path: str) -> list[str]:
    return read_array(group, name, path).tobytes().decode().split("\n")[:-1]


def read_header(reserved: Any | None, path: str) -> tuple[str, Lineage]:
    """The kind and lineage of a file."""
    if reserved is None:
        return TABLE, Lineage()
    lineage = Lineage.from_json(read_strings(reserved, "lineage", path)[0], path)
    return read_strings(reserved, "kind", path)[0], lineage


def read_graph(reserved: Any, kind: str, path: str) -> Node | None:
    """What `create_file` was given. Formats 1 and 2 kept it in the lineage of tables."""
    with reading_record(path, "steps"):
        if reserved.links.exists(b"graph"):
            (text,) = read_strings(reserved, "graph", path)
            return node_records.decode(
                text, lambda n: read_array(reserved, f"graph.{n}", path), path
            )
        texts = read_strings(reserved, "lineage" if kind == TABLE else "inputs", path)
        nodes = [old_graphs.made_by(json.loads(each), path) for each in texts]
        return nodes[0] if kind == TABLE else Node("inputs", Lineage(), nodes)
