"""HTK feature files: one an utterance, in a folder or named by an HTK script file."""

import re
import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from emotk import files
from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.tables.entry import Entry, Table, check_shape
from emotk.tables.lineage import Lineage, Timing
from emotk.tables.text.lists import read_lines
from emotk.tables.text.names import escape_key, unescape_key

_HEADER = struct.Struct(">iihH")
_TICKS_A_SECOND = 10_000_000
_USER = 9
_INTEGER_KINDS = (0, 5, 10)
_COMPRESSED, _CHECKSUM = 0x400, 0x1000
_MAX_COLUMNS = 8191


def read_file(path: str) -> tuple[Floats, float]:
    """The frames, and the seconds between them."""
    files.note_input(path)
    with Path(path).open("rb") as file:
        rows, period, row_bytes, kind = _HEADER.unpack(file.read(12).ljust(12, b"\xff"))
        body = Path(path).stat().st_size - _HEADER.size
        dtype = np.dtype(">i2" if kind & _COMPRESSED else ">f4")
        if (
            min(rows, period, row_bytes - 1) < 0
            or row_bytes % dtype.itemsize
            or body - rows * row_bytes not in (0, 2 if kind & _CHECKSUM else 0)
            or (kind & _COMPRESSED and rows < 4)
        ):
            raise EmotkError(f"{path} is not a big-endian HTK feature file, or is cut short.")
        if kind & 0x3F in _INTEGER_KINDS:
            raise EmotkError(f"{path} holds an HTK waveform or integers, not features.")
        columns = row_bytes // dtype.itemsize
        check_shape((rows, columns), path)
        if kind & _COMPRESSED:
            scale, offset = np.frombuffer(file.read(8 * columns), ">f4").reshape(2, columns)
            rows -= 4
        values = np.frombuffer(file.read(rows * row_bytes), dtype).reshape(rows, columns)
    if kind & _COMPRESSED:
        with np.errstate(all="ignore"):
            values = (values + offset) / scale
    return values.astype(np.float32), period / _TICKS_A_SECOND


def _members(path: str) -> list[tuple[str, str, slice]]:
    if Path(path).is_dir():
        files.note_input(path)
        members = sorted(Path(path).glob("[!.]*"))
        return [(unescape_key(each.stem), str(each), slice(None)) for each in members]
    listed = []
    for _, line in read_lines(path):
        if part := re.fullmatch(r"(.+?)=(.+?)(?:\[(\d{1,9}),(\d{1,9})\])?", line := line.strip()):
            rows = slice(int(part[3]), int(part[4]) + 1) if part[3] else slice(None)
            listed.append((Path(part[1]).stem, part[2], rows))
        elif line:
            listed.append((Path(line).stem, line, slice(None)))
    return listed


def read_table(path: str) -> Table:
    members = _members(path)
    shift = read_file(members[0][1])[1] if members else 0.0

    def entry(key: str, member: str, rows: slice) -> Entry:
        values, own_shift = read_file(member)
        if own_shift != shift:
            raise EmotkError(
                f"{member} has a frame every {own_shift:g} s, but {members[0][1]} every {shift:g}."
            )
        if rows.stop is not None and not rows.start < rows.stop <= len(values):
            raise EmotkError(
                f"{path}, key {key}: frames {rows.start} to {rows.stop - 1} are not among the "
                f"{len(values)} of {member}."
            )
        return Entry(key, values[rows])

    # HTK stores no frame length, so the shift can be written again but frames cannot be timed.
    lineage = Lineage(timing=Timing(shift, length=0.0))
    return Table(path, lineage, (entry(*member) for member in members))


def write_table(path: str, lineage: Lineage, entries: Iterable[Entry]) -> None:
    period = round((lineage.timing.shift if lineage.timing else 0.01) * _TICKS_A_SECOND)
    with files.publish_folder(path) as folder:
        for entry in entries:
            values = np.atleast_2d(entry.values)
            if values.shape[1] > _MAX_COLUMNS:
                raise EmotkError(
                    f"{entry.key} has {values.shape[1]:,} values a frame, and an HTK file holds "
                    f"{_MAX_COLUMNS:,}. Write an HDF5 or Kaldi archive."
                )
            header = _HEADER.pack(len(values), period, 4 * max(values.shape[1], 1), _USER)
            member = folder / f"{escape_key(entry.key)}.htk"
            member.write_bytes(header + values.astype(">f4").tobytes())
