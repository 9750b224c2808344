"""The byte offsets of an archive's arrays, so that they can be read without calling HDF5.

HDF5 takes 0.1 ms to open a dataset, ten times what reading a short clip's frames costs. So the
index holds each array's offset and shape. They are used only while a checksum of all the file's
other bytes still matches. After any change by another program, such as h5py or h5repack, that
could move or rename an array, it does not, and the archive is read through HDF5.
"""

import os
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from emotk.tables.formats import hdf5

VECTOR = -1
"""Stored as the number of columns of a one-dimensional array."""
_PLACES, _CHECKSUM = "places", "checksum"
_CHECKSUM_BYTES = 8
_READ_BYTES = 2**20


def _checksum(path: str | Path, places: NDArray[np.int64], checksum_offset: int) -> bytes:
    """A hash of all bytes but the arrays' values and the checksum itself."""
    offsets, rows, columns = places.T
    sizes = 4 * rows * np.abs(columns)
    starts = np.append(offsets[sizes > 0], checksum_offset)
    ends = starts + np.append(sizes[sizes > 0], _CHECKSUM_BYTES)
    digest = xxhash.xxh3_64()
    with Path(path).open("rb", buffering=0) as file:
        gap_starts = np.append(0, np.sort(ends))
        gap_ends = np.append(np.sort(starts), file_bytes := os.fstat(file.fileno()).st_size)
        if gap_starts.min() < 0 or gap_starts.max() > file_bytes or (gap_ends < gap_starts).any():
            return b""
        is_gap = gap_starts < gap_ends
        for start, end in zip(gap_starts[is_gap].tolist(), gap_ends[is_gap].tolist(), strict=True):
            for at in range(start, end, _READ_BYTES):
                digest.update(os.pread(file.fileno(), min(_READ_BYTES, end - at), at))
    return digest.digest()


def write_places(reserved: Any, places: NDArray[np.int64]) -> int:
    """Store (offset, rows, columns) for each entry. Give the offset to pass to `seal`."""
    hdf5.write_array(reserved, _PLACES, places)
    return hdf5.write_array(reserved, _CHECKSUM, np.zeros(_CHECKSUM_BYTES, np.uint8))


def seal(path: Path, places: NDArray[np.int64], checksum_offset: int) -> None:
    """Fill in the checksum, once HDF5 has closed the file."""
    checksum = _checksum(path, places, checksum_offset)
    with path.open("r+b") as file:
        file.seek(checksum_offset)
        file.write(checksum)


def read_places(reserved: Any, path: str) -> NDArray[np.int64] | None:
    """Each entry's (offset, rows, columns); None if the file lacks them or has been changed."""
    if not all(reserved.links.exists(name.encode()) for name in (_PLACES, _CHECKSUM)):
        return None
    offset = hdf5.open_dataset(reserved, _CHECKSUM, path).get_offset()
    stored = hdf5.read_array(reserved, _CHECKSUM, path).tobytes()
    places = hdf5.read_array(reserved, _PLACES, path, "i")
    return places if offset and stored == _checksum(path, places, offset) else None


def read_at(descriptor: int, offset: int, array: NDArray[Any]) -> NDArray[Any]:
    if array.size and os.preadv(descriptor, [array.data], offset) < array.nbytes:
        raise OSError("the file ends early")
    return array
