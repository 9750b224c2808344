"""The stream between two emotk commands: a signature, lineage, steps, entries and an end mark."""

import io
import json
import math
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from emotk.errors import EmotkError
from emotk.tables.entry import Entry, InTraining, Table, check_shape
from emotk.tables.formats import node_records, old_graphs
from emotk.tables.lineage import DataKind, Lineage, reading_record
from emotk.tables.node import Node
from emotk.tables.streams import read_exactly
from emotk.tables.text.lists import PIPE_SIGNATURE

_ENTRY, _END = b"E", b"."
# Bytes of key and of speaker, fingerprint, in_training, has frame indices, dimensions, shape.
_HEADER = struct.Struct("<HHQB?Bii")
_NAME = "the pipe"
_MAX_RECORD_BYTES = 2**28


def _write_record(stream: BinaryIO, data: bytes) -> None:
    stream.write(len(data).to_bytes(4, "little") + data)


def _read_record(stream: BinaryIO) -> bytes:
    if (size := int.from_bytes(read_exactly(stream, 4, _NAME), "little")) > _MAX_RECORD_BYTES:
        raise EmotkError("the pipe is damaged.")
    return read_exactly(stream, size, _NAME)


def _write_graph(stream: BinaryIO, made_by: Node | None) -> None:
    records, arrays = node_records.encode(made_by)
    _write_record(stream, records.encode())
    for name, array in arrays.items():
        np.save(saved := io.BytesIO(), array)
        _write_record(stream, name.encode())
        _write_record(stream, saved.getvalue())
    _write_record(stream, b"")


def _read_graph(stream: BinaryIO) -> Node | None:
    records, arrays = _read_record(stream), {}
    while name := _read_record(stream).decode():
        arrays[name] = np.lib.format.read_array(io.BytesIO(_read_record(stream)))
    return node_records.decode(records, arrays.__getitem__, _NAME)


def write_table(
    stream: BinaryIO, lineage: Lineage, entries: Iterable[Entry], made_by: Node | None = None
) -> None:
    stream.write(PIPE_SIGNATURE + lineage.to_json().encode() + b"\n")
    _write_graph(stream, made_by)
    stream.flush()  # the reader can check the lineage while the first entry is made
    for entry in entries:
        key, speaker, values = entry.key.encode(), entry.speaker.encode(), entry.values
        marks = (entry.fingerprint, entry.in_training, entry.frames is not None)
        shape = (values.ndim, len(values), values.shape[-1])
        stream.write(_ENTRY + _HEADER.pack(len(key), len(speaker), *marks, *shape) + key + speaker)
        stream.write(values.astype("<f4", copy=False).tobytes())
        if entry.frames is not None:
            stream.write(entry.frames.astype("<i4").tobytes())
        if lineage.kind == DataKind.TEXT:
            _write_record(stream, " ".join(entry.symbols).encode())
    stream.write(_END)


def _read_entry(stream: BinaryIO) -> Entry:
    header = _HEADER.unpack(read_exactly(stream, _HEADER.size, _NAME))
    key_size, speaker_size, fingerprint, in_training, has_frames, dimensions, *sizes = header
    shape = tuple(sizes[:dimensions])
    check_shape(shape, _NAME)
    key, speaker = (read_exactly(stream, n, _NAME).decode() for n in (key_size, speaker_size))
    values = np.frombuffer(read_exactly(stream, 4 * math.prod(shape), _NAME), "<f4").reshape(shape)
    frames = np.frombuffer(read_exactly(stream, 4 * shape[0], _NAME), "<i4") if has_frames else None
    return Entry(key, values, speaker, fingerprint, frames, InTraining(in_training))


def _read_entries(stream: BinaryIO, is_text: bool) -> Iterator[Entry]:
    try:
        while (mark := stream.read(1)) == _ENTRY:
            entry = _read_entry(stream)
            if is_text:
                entry = replace(entry, symbols=_read_record(stream).decode().split(" "))
            yield entry
    except ValueError:
        raise EmotkError("the pipe is damaged.") from None
    if mark != _END:
        raise EmotkError("the pipe has no end mark: the command that wrote it did not finish.")
    if stream.read(1):
        raise EmotkError("the pipe goes on past its end mark. Join tables with copy-table.")


def read_table(stream: BinaryIO) -> Table:
    signature = stream.read(len(PIPE_SIGNATURE))
    if not signature:
        raise EmotkError("the pipe is empty: the command that should write it did not.")
    if signature != PIPE_SIGNATURE:
        raise EmotkError(
            "standard input is not from an emotk command. "
            "Name its form: ark:- for a Kaldi stream, scp:- for a list, tsv:- for scores."
        )
    lineage = Lineage.from_json(line := stream.readline(_MAX_RECORD_BYTES), _NAME)
    with reading_record(_NAME, "steps"):
        stored = json.loads(line)
        made_by = old_graphs.made_by(stored, _NAME) if stored["format"] < 3 else _read_graph(stream)
    return Table(_NAME, lineage, _read_entries(stream, lineage.kind == DataKind.TEXT), made_by)
