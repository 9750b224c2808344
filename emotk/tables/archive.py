"""HDF5 archives: `file[key]` is a float32 array, and one reserved group holds the rest."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from emotk.arrays import Integers
from emotk.errors import EmotkError
from emotk.tables import hdf5
from emotk.tables.entry import Entry, InTraining, check_shape
from emotk.tables.lineage import Lineage
from emotk.tables.names import RESERVED_GROUP, escape_key, unescape_key

_ALL_FRAMES = -1


class Archive:
    """Random access to an archive. `release` frees the open file until it is next needed."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._file: h5py.File | None = None
        self._frames: Any = None
        self._version = self._stat()
        try:
            self._read_index()
        except hdf5.FAULTS:
            raise hdf5.damaged(path) from None
        finally:
            self.release()

    def _stat(self) -> tuple[int, int]:
        status = Path(self.path).stat()
        return status.st_size, status.st_mtime_ns

    def _open(self) -> h5py.File:
        if self._file is None:
            self._file = hdf5.open_file(self.path, "a table")
            self._root = self._file.id
            if self._stat() != self._version:
                raise EmotkError(f"{self.path} was replaced while it was being read.")
        return self._file

    def release(self) -> None:
        if self._file is not None:
            self._file.close()
        self._file = self._frames = None

    def _read_index(self) -> None:
        file = self._open()
        reserved = hdf5.reserved_group(file, self.path)
        kind, self.lineage = hdf5.read_header(reserved, self.path)
        if kind != hdf5.TABLE:
            raise EmotkError(f"{self.path} is a model ({kind}), but a table was expected.")
        self._has_index = reserved is not None
        if reserved is None:
            self.keys = [unescape_key(name) for name in file]
            self._names = dict(zip(self.keys, file, strict=True))
            return
        self.keys = hdf5.read_strings(reserved, "keys", self.path)
        if len(file) != len(self.keys) + 1:
            raise EmotkError(
                f"{self.path} has had datasets added or removed, so its index is wrong. "
                f"Delete its {RESERVED_GROUP} group to use it without lineage."
            )
        self._rows = {key: row for row, key in enumerate(self.keys)}
        self._speakers = hdf5.read_strings(reserved, "speakers", self.path)
        self._fingerprints, self._in_training, self._frame_starts = (
            hdf5.read_array(reserved, name, self.path, kinds)
            for name, kinds in (("fingerprints", "u"), ("in_training", "u"), ("frame_starts", "i"))
        )

    def _frame_indices(self, row: int, count: int) -> Integers | None:
        first = int(self._frame_starts[row])
        if first == _ALL_FRAMES:
            return None
        if self._frames is None:
            reserved = hdf5.reserved_group(self._open(), self.path)
            self._frames = hdf5.open_dataset(reserved, "frames", self.path)
        return hdf5.read_slice(self._frames, first, np.empty(count, np.int32))

    def read(self, key: str) -> Entry:
        where = f"{self.path}, key {key},"
        if key not in (self._rows if self._has_index else self._names):
            raise EmotkError(f"{self.path} has no key {key}.")
        self._open()
        try:
            name = escape_key(key) if self._has_index else self._names[key]
            dataset = hdf5.open_dataset(self._root, name, self.path)
            shape = dataset.shape
            check_shape(shape, where)
            values = hdf5.read_into(dataset, np.empty(shape, np.float32))
            if not self._has_index:
                return Entry(key, values)
            row = self._rows[key]
            return Entry(
                key,
                values,
                self._speakers[row],
                int(self._fingerprints[row]),
                self._frame_indices(row, len(values)),
                InTraining(self._in_training[row]),
            )
        except hdf5.FAULTS:
            raise EmotkError(f"{where} is not an array of numbers, or is damaged.") from None

    def entries(self, keys: Collection[str] | None = None) -> Iterator[Entry]:
        """All entries, or those among `keys`, in the order in which they were written."""
        try:
            yield from (self.read(key) for key in self.keys if keys is None or key in keys)
        finally:
            self.release()


def write_archive(path: Path, lineage: Lineage, entries: Iterable[Entry]) -> dict[str, str]:
    """Write entries, and give the dataset name of each."""
    names, speakers, fingerprints, in_training, frame_starts = {}, [], [], [], []
    frames = bytearray()
    with hdf5.create_file(path, hdf5.TABLE, lineage) as file:
        root = file.id
        for entry in entries:
            names[entry.key] = escape_key(entry.key)
            hdf5.write_array(root, names[entry.key], entry.values.astype("f4", copy=False))
            speakers.append(entry.speaker)
            fingerprints.append(entry.fingerprint)
            in_training.append(entry.in_training)
            frame_starts.append(_ALL_FRAMES if entry.frames is None else len(frames) // 4)
            if entry.frames is not None:
                frames += entry.frames.astype(np.int32).tobytes()
        reserved = file[RESERVED_GROUP].id
        hdf5.write_strings(reserved, "keys", list(names))
        hdf5.write_strings(reserved, "speakers", speakers)
        hdf5.write_array(reserved, "fingerprints", np.array(fingerprints, np.uint64))
        hdf5.write_array(reserved, "in_training", np.array(in_training, np.uint8))
        hdf5.write_array(reserved, "frame_starts", np.array(frame_starts, np.int64))
        hdf5.write_array(reserved, "frames", np.frombuffer(frames, np.int32))
    return names
