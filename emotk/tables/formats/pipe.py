"""The stream between two emotk commands: a signature, lineage, steps, entries and an end mark."""

import io
import json
import math
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from emotk.errors import EmotkError
from emotk.tables.entry import Entry, InTraining, Table, check_shape
from emotk.tables.formats import node_records, old_graphs
from emotk.tables.lineage import DataKind, Lineage, reading_record
from emotk.tables.node import Node
from emotk.tables.streams import open_input, read_exactly
from emotk.tables.text.lists import PIPE_SIGNATURE

_ENTRY, _END = b"E", b"."
# Bytes of key and of speaker, fingerprint, in_training, has frame indices, dimensions, shape.
_HEADER = struct.Struct("<HHQB?Bii")
_MAX_RECORD_BYTES = 2**28


def _write_record(stream: BinaryIO, data: bytes) -> None:
    stream.write(len(data).to_bytes(4, "little") + data)


def _read_record(stream: BinaryIO, name: str) -> bytes:
    if (size := int.from_bytes(read_exactly(stream, 4, name), "little")) > _MAX_RECORD_BYTES:
        raise EmotkError(f"{name} is damaged.")
    return read_exactly(stream, size, name)


def _write_graph(stream: BinaryIO, made_by: Node | None) -> None:
    records, arrays = node_records.encode(made_by)
    _write_record(stream, records.encode())
    for name, array in arrays.items():
        np.save(saved := io.BytesIO(), array)
        _write_record(stream, name.encode())
        _write_record(stream, saved.getvalue())
    _write_record(stream, b"")


def _read_graph(stream: BinaryIO, name: str) -> Node | None:
    records, arrays = _read_record(stream, name), {}
    while key := _read_record(stream, name).decode():
        arrays[key] = np.lib.format.read_array(io.BytesIO(_read_record(stream, name)))
    return node_records.decode(records, arrays.__getitem__, name)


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


def _read_entry(stream: BinaryIO, name: str) -> Entry:
    header = _HEADER.unpack(read_exactly(stream, _HEADER.size, name))
    key_size, speaker_size, fingerprint, in_training, has_frames, dimensions, *sizes = header
    shape = tuple(sizes[:dimensions])
    check_shape(shape, name)
    key, speaker = (read_exactly(stream, n, name).decode() for n in (key_size, speaker_size))
    values = np.frombuffer(read_exactly(stream, 4 * math.prod(shape), name), "<f4").reshape(shape)
    frames = np.frombuffer(read_exactly(stream, 4 * shape[0], name), "<i4") if has_frames else None
    return Entry(key, values, speaker, fingerprint, frames, InTraining(in_training))


def _read_entries(stream: BinaryIO, name: str, is_text: bool, opened: ExitStack) -> Iterator[Entry]:
    with opened, reading_record(name, "entries"):
        while (mark := stream.read(1)) == _ENTRY:
            entry = _read_entry(stream, name)
            if is_text:
                entry = replace(entry, symbols=_read_record(stream, name).decode().split(" "))
            yield entry
        if mark != _END:
            raise EmotkError(f"{name} has no end mark: the command that wrote it did not finish.")
        if stream.read(1):
            raise EmotkError(f"{name} goes on past its end mark. Join tables with copy-table.")


def read_table(path: str, name: str) -> Table:
    """`path` is `-`, or a file in which a pipe's contents were saved."""
    with ExitStack() as opened:
        stream = opened.enter_context(open_input(path))
        if not (signature := stream.read(len(PIPE_SIGNATURE))):
            raise EmotkError(f"{name} is empty: the command that should write it did not.")
        if signature != PIPE_SIGNATURE:
            raise EmotkError(
                f"{name} is not from an emotk command. "
                "Name its form: ark:- for a Kaldi stream, scp:- for a list, tsv:- for scores."
            )
        lineage = Lineage.from_json(line := stream.readline(_MAX_RECORD_BYTES), name)
        with reading_record(name, "steps"):
            stored = json.loads(line)
            is_old = stored["format"] < 3
            made_by = old_graphs.made_by(stored, name) if is_old else _read_graph(stream, name)
        entries = _read_entries(stream, name, lineage.kind == DataKind.TEXT, opened.pop_all())
    return Table(name, lineage, entries, made_by)
