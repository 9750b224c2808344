"""Tables parked on disk, so that they can be read many times, in any order, in little memory."""

import os
import pickle
import tempfile
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Generic, TypeVar

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError

CHUNK_FRAMES = 8192
_MOST_KEPT_VALUES = 2**24
Item = TypeVar("Item")


def _write_at(file: IO[bytes], data: memoryview, offset: int) -> None:
    try:
        written = os.pwrite(file.fileno(), data, offset)
    except OSError:
        written = -1
    if written != data.nbytes:
        raise EmotkError(
            f"no room for a copy of the features in {tempfile.gettempdir()}. "
            "Set TMPDIR to a larger disk."
        )


@dataclass(frozen=True, slots=True)
class Extent:
    first: int
    count: int


class Spool:
    """Rows of one width in an unnamed temporary file, filed by group and key."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed on exit
        self._rows = 0
        self.width = 0
        self.groups: dict[Hashable, dict[str, Extent]] = {}

    def __enter__(self) -> "Spool":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def add(self, key: str, frames: Floats, group: Hashable = None) -> Extent:
        self.groups.setdefault(group, {})[key] = extent = self.append(frames)
        return extent

    def append(self, frames: Floats) -> Extent:
        """Add rows without filing them."""
        extent = Extent(self._rows, len(frames))
        self._rows += len(frames)
        if frames.size:
            self.width = frames.shape[1]
            self.overwrite(extent, frames)
        return extent

    def overwrite(self, extent: Extent, frames: Floats) -> None:
        data = np.ascontiguousarray(frames, np.float32)
        _write_at(self._file, data.data, 4 * self.width * extent.first)

    def read_into(self, rows: Floats, first: int) -> Floats:
        if rows.size:
            os.preadv(self._file.fileno(), [rows.data], 4 * self.width * first)
        return rows

    def read(self, extent: Extent) -> Floats:
        return self.read_into(np.empty((extent.count, self.width), np.float32), extent.first)

    def frames(self, *groups: Hashable) -> "SpooledFrames":
        """The frames of these groups, in the order of their keys."""
        filed = [self.groups.get(group, {}) for group in groups]
        return SpooledFrames(self, [each[key] for each in filed for key in sorted(each)])

    def frames_of(self, keys: Iterable[str]) -> "SpooledFrames":
        """The frames of these keys, which were added with no group."""
        return SpooledFrames(self, [self.groups[None][key] for key in sorted(keys)])

    def chunks(self, extents: list[Extent], size: int) -> Iterator[Floats]:
        """Recut extents into chunks of `size` rows; the last may be shorter."""
        chunk, filled = np.empty((size, self.width), np.float32), 0
        for extent in extents:
            done = 0
            while done < extent.count:
                taken = min(extent.count - done, size - filled)
                self.read_into(chunk[filled : filled + taken], extent.first + done)
                done, filled = done + taken, filled + taken
                if filled == size:
                    yield chunk
                    chunk, filled = np.empty_like(chunk), 0
        if filled:
            yield chunk[:filled]


def _merged(extents: Iterable[Extent]) -> list[Extent]:
    """Join neighbours, since one long read costs far less than many short ones."""
    runs: list[list[int]] = []
    for extent in extents:
        if runs and sum(runs[-1]) == extent.first:
            runs[-1][1] += extent.count
        else:
            runs.append([extent.first, extent.count])
    return [Extent(*run) for run in runs]


class SpooledFrames:
    def __init__(self, spool: Spool, extents: list[Extent]) -> None:
        self._spool, self._extents = spool, _merged(extents)
        self.count = sum(each.count for each in extents)
        self._kept: list[Floats] = []

    def chunks(self, size: int = CHUNK_FRAMES) -> Iterator[Floats]:
        return iter(self._kept) if self._kept else self._spool.chunks(self._extents, size)

    def for_many_passes(self) -> "SpooledFrames":
        """Hold the frames in memory, if they are few enough."""
        if self.count * self._spool.width <= _MOST_KEPT_VALUES:
            self._kept = list(self.chunks(min(CHUNK_FRAMES, self.count or 1)))
        return self


class PickleStore(Generic[Item]):
    """Objects by name, in an unnamed temporary file that only this process reads."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - closed on exit
        self._size = 0
        self.places: dict[Hashable, tuple[int, int]] = {}

    def __enter__(self) -> "PickleStore[Item]":
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __iter__(self) -> Iterator[Item]:
        return map(self.get, self.places)

    def put(self, name: Hashable, item: Item) -> None:
        data = pickle.dumps(item)
        _write_at(self._file, memoryview(data), self._size)
        self.places[name] = len(data), self._size
        self._size += len(data)

    def take(self, name: Hashable) -> Item:
        item = self.get(name)
        del self.places[name]
        return item

    def get(self, name: Hashable) -> Item:
        return pickle.loads(os.pread(self._file.fileno(), *self.places[name]))
