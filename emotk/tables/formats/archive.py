"""HDF5 archives: `file[key]` is a float32 array, and one reserved group holds the rest."""

import os
import sys
from array import array
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.tables.entry import Entry, InTraining, check_shape
from emotk.tables.formats import hdf5, placement
from emotk.tables.lineage import DataKind, Lineage
from emotk.tables.node import Node
from emotk.tables.text.names import RESERVED_GROUP, escape_key, unescape_key

_ALL_FRAMES = -1
_MARKS = sorted(InTraining)


def _version_of(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


class Archive:
    """Random access to an archive. `close` frees the open file until it is next needed."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._file: h5py.File | None = None
        self._descriptor: int | None = None
        self._frames: Any = None
        self._places: NDArray[np.int64] | None = None
        self._version = _version_of(os.stat(path))  # noqa: PTH116
        with hdf5.refusing_damage(path), closing(self):
            self._read_index()

    def _check_version(self, descriptor: int) -> None:
        if _version_of(os.fstat(descriptor)) != self._version:
            raise EmotkError(f"{self.path} was replaced while it was being read.")

    def _open(self) -> h5py.File:
        if self._file is None:
            self._file = hdf5.open_file(self.path, "a table")
            self._root = self._file.id
            self._check_version(self._root.get_vfd_handle())
        return self._file

    def _open_raw(self) -> int:
        if self._descriptor is None:
            self._descriptor = os.open(self.path, os.O_RDONLY)
            self._check_version(self._descriptor)
        return self._descriptor

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._file = self._frames = self._descriptor = None

    def _read_index(self) -> None:
        file = self._open()
        reserved = hdf5.reserved_group(file, self.path)
        kind, self.lineage = hdf5.read_header(reserved, self.path)
        if kind != hdf5.TABLE:
            raise EmotkError(f"{self.path} is a model ({kind}), but a table was expected.")
        self._has_index = reserved is not None
        self.made_by = hdf5.read_graph(reserved, kind, self.path) if self._has_index else None
        if reserved is None:
            self.keys = [unescape_key(name) for name in file]
            self._names = dict(zip(self.keys, file, strict=True))
            return
        # Interned, since a command may hold many archives of the same utterances.
        self.keys, self._speakers = (
            list(map(sys.intern, hdf5.read_strings(reserved, name, self.path)))
            for name in ("keys", "speakers")
        )
        self._places = placement.read_places(reserved, self.path)
        if self._places is not None:
            self._frames_offset = hdf5.open_dataset(reserved, "frames", self.path).get_offset() or 0
        elif len(file) != len(self.keys) + 1:
            raise EmotkError(
                f"{self.path} has had datasets added or removed, so its index is wrong. "
                f"Delete its {RESERVED_GROUP} group to use it without lineage."
            )
        is_text = self.lineage.kind == DataKind.TEXT
        self._words = hdf5.read_strings(reserved, "words", self.path) if is_text else None
        self._rows = {key: row for row, key in enumerate(self.keys)}
        self._fingerprints, self._in_training, self._frame_starts = (
            hdf5.read_array(reserved, name, self.path, kinds)
            for name, kinds in (("fingerprints", "u"), ("in_training", "u"), ("frame_starts", "i"))
        )

    def _frame_indices(self, row: int, count: int) -> Integers | None:
        first = self._frame_starts.item(row)
        if first == _ALL_FRAMES:
            return None
        if self._places is not None:
            offset = self._frames_offset + 4 * first
            return placement.read_at(self._open_raw(), offset, np.empty(count, "<i4"))
        if self._frames is None:
            reserved = hdf5.reserved_group(self._open(), self.path)
            self._frames = hdf5.open_dataset(reserved, "frames", self.path)
        return hdf5.read_slice(self._frames, first, np.empty(count, np.int32))

    def _values(self, key: str, where: str) -> Floats:
        if self._places is not None:
            offset, rows, columns = self._places[self._rows[key]].tolist()
            shape = (rows,) if columns == placement.VECTOR else (rows, columns)
            check_shape(shape, where)
            return placement.read_at(self._open_raw(), offset, np.empty(shape, "<f4"))
        name = escape_key(key) if self._has_index else self._names[key]
        dataset = hdf5.open_dataset(self._root, name, self.path)
        check_shape(shape := dataset.shape, where)
        return hdf5.read_into(dataset, np.empty(shape, np.float32))

    def read(self, key: str) -> Entry:
        where = f"{self.path}, key {key},"
        if key not in (self._rows if self._has_index else self._names):
            raise EmotkError(f"{self.path} has no key {key}.")
        # Opened out here, so that a file that has gone is not taken for a damaged one.
        (self._open if self._places is None else self._open_raw)()
        try:
            values = self._values(key, where)
            if not self._has_index:
                return Entry(key, values)
            row = self._rows[key]
            return Entry(
                key,
                values,
                self._speakers[row],
                self._fingerprints.item(row),
                self._frame_indices(row, len(values)),
                _MARKS[self._in_training.item(row)],
                () if self._words is None else self._words[row].split(" "),
            )
        except hdf5.FAULTS:
            raise EmotkError(f"{where} is not an array of numbers, or is damaged.") from None

    def entries(self, keys: Collection[str] | None = None) -> Iterator[Entry]:
        """All entries, or those among `keys`, in the order in which they were written."""
        with closing(self):
            yield from (self.read(key) for key in self.keys if keys is None or key in keys)


def write_archive(
    path: Path, lineage: Lineage, entries: Iterable[Entry], made_by: Node | None
) -> dict[str, str]:
    """Write entries, and give the dataset name of each."""
    names, speakers, fingerprints, in_training, frame_starts = {}, [], [], [], []
    frames, triples, words = bytearray(), array("q"), []
    with hdf5.create_file(path, hdf5.TABLE, lineage, made_by) as file:
        root = file.id
        for entry in entries:
            names[entry.key] = escape_key(entry.key)
            values = entry.values.astype("<f4", copy=False)
            offset = hdf5.write_array(root, names[entry.key], values)
            triples.extend((offset, *values.shape, placement.VECTOR)[:3])
            speakers.append(entry.speaker)
            words.append(" ".join(entry.symbols))
            fingerprints.append(entry.fingerprint)
            in_training.append(entry.in_training)
            frame_starts.append(_ALL_FRAMES if entry.frames is None else len(frames) // 4)
            if entry.frames is not None:
                frames += entry.frames.astype("<i4").tobytes()
        reserved = file[RESERVED_GROUP].id
        hdf5.write_strings(reserved, "keys", list(names))
        hdf5.write_strings(reserved, "speakers", speakers)
        if lineage.kind == DataKind.TEXT:
            hdf5.write_strings(reserved, "words", words)
        hdf5.write_array(reserved, "fingerprints", np.array(fingerprints, np.uint64))
        hdf5.write_array(reserved, "in_training", np.array(in_training, np.uint8))
        hdf5.write_array(reserved, "frame_starts", np.array(frame_starts, np.int64))
        hdf5.write_array(reserved, "frames", np.frombuffer(frames, "<i4"))
        places = np.array(triples, np.int64).reshape(-1, 3)
        checksum_offset = placement.write_places(reserved, places)
    placement.seal(path, places, checksum_offset)
    return names
