"""Kaldi's matrices and vectors: binary, text, and (on reading) compressed."""

import io
import struct
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, excerpt
from emotk.tables.entry import MAX_COLUMNS, Entry, check_shape
from emotk.tables.streams import read_exactly
from emotk.tables.text.lists import MAX_KEY_LENGTH, check_key, describe_bytes

_PLAIN = {b"FM": ("<f4", 2), b"DM": ("<f8", 2), b"FV": ("<f4", 1), b"DV": ("<f8", 1)}
_MAX_TEXT_ROW = 16 * MAX_COLUMNS
_TEXT_BLOCK_BYTES = 2**20


def _array(stream: BinaryIO, dtype: str, shape: tuple[int, ...], where: str) -> Floats:
    check_shape(shape, where)
    size = np.dtype(dtype).itemsize * shape[0] * (shape[1] if len(shape) == 2 else 1)
    stored = np.frombuffer(read_exactly(stream, size, where), dtype).reshape(shape)
    with np.errstate(over="ignore", invalid="ignore"):
        return stored.astype(np.float32, copy=False)


def _read_token(stream: BinaryIO, most: int) -> bytes:
    """Read through the next space or tab, and give what stood before it."""
    word = b""
    while len(word) <= most and (byte := stream.read(1)) not in (b"", b" ", b"\t"):
        word += byte
    return word


def _decompress(stream: BinaryIO, token: bytes, where: str) -> Floats:
    """Kaldi's CompressedMatrix. CM2 and CM3 are linear; CM is linear between column quartiles."""
    low, span, rows, columns = struct.unpack("<ffii", read_exactly(stream, 16, where))
    check_shape((rows, columns), where)
    if token != b"CM":
        dtype, top = ("<u2", 65535) if token == b"CM2" else ("u1", 255)
        return low + span / top * _array(stream, dtype, (rows, columns), where)
    quartiles = low + span / 65535 * _array(stream, "<u2", (columns, 4), where)
    codes = _array(stream, "u1", (columns, rows), where).T
    values = np.tile(quartiles[:, 0], (rows, 1))
    for part, (first, last) in enumerate([(0, 64), (64, 192), (192, 255)]):
        step = (quartiles[:, part + 1] - quartiles[:, part]) / (last - first)
        values += step * (np.clip(codes, first, last) - first)
    return values


def _read_binary(stream: BinaryIO, where: str) -> Floats:
    token = _read_token(stream, 3)
    if token in (b"CM", b"CM2", b"CM3"):
        with np.errstate(over="ignore", invalid="ignore"):
            return _decompress(stream, token, where)
    if token not in _PLAIN:
        found = "integers" if token.startswith(b"\x04") else "another kind of Kaldi object"
        raise EmotkError(f"{where} holds {found}, not a matrix or vector of floats.")
    dtype, dimensions = _PLAIN[token]
    shape = struct.unpack("<" + "xi" * dimensions, read_exactly(stream, 5 * dimensions, where))
    return _array(stream, dtype, shape, where)


def _parse_rows(lines: list[bytes], where: str) -> Floats:
    try:
        return np.loadtxt(lines, np.float32, comments=None, ndmin=2)
    except ValueError:
        if len(lines) == 1:
            found = excerpt(lines[0].decode(errors="replace"))
            raise EmotkError(f"{where}: {found} is not a row of numbers.") from None
        # Row by row, to name the one at fault.
        return _stacked([_parse_rows([each], where) for each in lines], where)


def _stacked(parts: list[Floats], where: str) -> Floats:
    widths = list(dict.fromkeys(each.shape[1] for each in parts))
    if len(widths) > 1:
        raise EmotkError(f"{where} has rows of {widths[0]} and of {widths[1]} values.")
    return np.concatenate(parts)


def _read_text(stream: BinaryIO, first: bytes, where: str) -> Floats:
    line = (first + stream.readline(_MAX_TEXT_ROW)).strip()
    if not line.startswith(b"["):
        found = excerpt(line.decode(errors="replace"), 30)
        raise EmotkError(f"{where} holds {found}, not a Kaldi matrix. Is it a list (scp:)?")
    line = line[1:].lstrip()
    is_vector = line.endswith(b"]")
    parts: list[Floats] = []
    held: list[bytes] = []
    held_bytes = rows = 0
    while True:
        is_last = line.endswith(b"]")
        if row := line.removesuffix(b"]"):
            held.append(row)
            held_bytes += len(row)
        if held and (is_last or held_bytes > _TEXT_BLOCK_BYTES):
            parts.append(_parse_rows(held, where))
            rows += len(held)
            check_shape((rows, parts[-1].shape[1]), where)
            held, held_bytes = [], 0
        if is_last:
            break
        line = (stream.readline(_MAX_TEXT_ROW) or read_exactly(stream, 1, where)).strip()
    if not parts:
        return np.empty((0, 0), np.float32)
    return parts[0].ravel() if is_vector else _stacked(parts, where)


def read_object(stream: BinaryIO, where: str) -> Floats:
    """Read the matrix or vector at the stream's current position."""
    first = read_exactly(stream, 1, where)
    if first == b"\0" and stream.read(1) == b"B":
        return _read_binary(stream, where)
    return _read_text(stream, first, where)


def read_archive(stream: io.BufferedReader, name: str) -> Iterator[Entry]:
    if found := describe_bytes(stream.peek(8)[:8].partition(b" ")[0]):
        raise EmotkError(f"{name} is {found}, but a Kaldi archive was expected.")
    while first := stream.read(1):
        if first.isspace():
            continue
        try:
            key = (first + _read_token(stream, 4 * MAX_KEY_LENGTH)).decode("utf-8-sig")
        except UnicodeError:
            raise EmotkError(f"{name} is not a Kaldi archive, or is damaged.") from None
        check_key(key, name)
        yield Entry(key, read_object(stream, f"{name}, key {key},"))


def _as_text(values: Floats) -> bytes:
    """Each value has the fewest digits that read back as the same float32."""
    if not values.size:
        return b" [ ]\n"
    if np.isfinite(values).all():
        import orjson  # writes floats ten times as fast as numpy, but has no infinity

        contiguous = np.ascontiguousarray(values, np.float32)
        nested = orjson.dumps(contiguous, option=orjson.OPT_SERIALIZE_NUMPY)
        rows = nested.strip(b"[]").replace(b"],[", b"\n  ").replace(b",", b" ")
    else:
        rows = "\n  ".join(" ".join(map(str, row)) for row in np.atleast_2d(values)).encode()
    return (b" [ " if values.ndim == 1 else b" [\n  ") + rows + b" ]\n"


def _as_binary(values: Floats) -> bytes:
    # Kaldi refuses a matrix that has columns but no rows.
    shape = values.shape if values.size else (0,) * values.ndim
    sizes = b"".join(struct.pack("<bi", 4, size) for size in shape)
    return (b"\0BFM " if values.ndim == 2 else b"\0BFV ") + sizes + values.astype("<f4").tobytes()


def write_archive(stream: BinaryIO, entries: Iterable[Entry], text: bool) -> dict[str, str]:
    """Write entries, and give the offset of each."""
    offsets = {}
    position = 0
    for entry in entries:
        position += stream.write(f"{entry.key} ".encode())
        offsets[entry.key] = str(position)
        position += stream.write((_as_text if text else _as_binary)(entry.values))
    return offsets
