"""scores.tsv: a header of `utt`, the classes and `in_training`, then a row an utterance.

The file stays plain for awk and spreadsheets. Lineage, speakers and fingerprints go beside it in
NAME.lineage, which is believed only while the table is the one that it was written with.
"""

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from emotk import files
from emotk.errors import EmotkError, excerpt, some
from emotk.tables.entry import Entry, InTraining, Table
from emotk.tables.lineage import Lineage, Timing
from emotk.tables.lists import check_key, read_lines
from emotk.tables.names import escape_cell, unescape_cell
from emotk.tables.sheets import Row, parse_number, read_sheet

_MARKS = {str(each): each for each in InTraining}
Origins = dict[str, tuple[str, int, int]]
"""The speaker, fingerprint and in_training of each key."""


def _rows_of(entry: Entry, timing: Timing | None) -> Iterator[list[object]]:
    key, mark = escape_cell(entry.key), str(entry.in_training)
    if timing is None:
        if entry.values.ndim != 1:
            raise EmotkError("scores of frames that have no times cannot go in a TSV. Write HDF5.")
        yield [key, *map(str, entry.values), mark]
        return
    for centre, scores in zip(entry.starts(timing) + timing.length / 2, entry.values, strict=True):
        yield [key, f"{centre:.4f}", *map(str, scores), mark]


def write_table(path: str, lineage: Lineage, entries: Iterable[Entry]) -> None:
    if not lineage.classes:
        raise EmotkError(f"{path}: only scores go in a TSV. For features as text, use ark,t:FILE.")
    origins: Origins = {}
    with files.publish_text(path) as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        time = ["frame_time"] if lineage.timing else []
        writer.writerow(["utt", *time, *map(escape_cell, lineage.classes), "in_training"])
        for entry in entries:
            origins[entry.key] = entry.speaker, entry.fingerprint, entry.in_training
            writer.writerows(_rows_of(entry, lineage.timing))
        if path != "-" and not files.is_stream(Path(path)):
            file.flush()
            with files.publish_text(f"{path}.lineage") as beside:
                lines = [files.digest_of(file.name), lineage.to_json(), json.dumps(origins)]
                beside.write("\n".join(lines) + "\n")


def _read_beside(path: str) -> tuple[Lineage, Origins]:
    beside = Path(f"{path}.lineage")
    files.note_input(beside, is_text=True)
    lines = beside.read_bytes().splitlines() if beside.is_file() else []
    if len(lines) != 3 or lines[0] != files.digest_of(path).encode():
        return Lineage(), {}
    try:
        origins = {
            key: (str(speaker), int(fingerprint) % 2**64, int(InTraining(mark)))
            for key, (speaker, fingerprint, mark) in json.loads(lines[2]).items()
        }
    except (ValueError, TypeError, AttributeError):
        raise EmotkError(f"{beside} is damaged. Delete it, or score again.") from None
    return Lineage.from_json(lines[1], str(beside)), origins


def _parse_row(row: Row, has_mark: bool, path: str) -> Entry:
    number, (key, *cells) = row
    where = f"{path}, line {number}"
    check_key(key, where)
    mark = cells.pop().lower() if has_mark else "unknown"
    if mark not in _MARKS:
        raise EmotkError(f"{where}: in_training is {excerpt(mark)}, not one of {some(_MARKS)}.")
    try:
        numbers = np.array(cells, np.float64)
    except ValueError:
        numbers = np.array([parse_number(cell, where) for cell in cells])
    return Entry(unescape_cell(key), numbers, in_training=_MARKS[mark])


def _by_utterance(
    rows: Iterator[Entry], timing: Timing, origins: Origins, width: int
) -> Iterator[Entry]:
    """Gather per-frame rows. An utterance with no frames has no row, but keeps its entry."""
    groups = groupby(rows, lambda row: row.key)
    found, group = next(groups, ("", iter(())))
    for key, (_, _, mark) in origins.items():
        numbers = np.empty((0, width + 1))
        if key == found:
            numbers = np.stack([row.values for row in group])
            found, group = next(groups, ("", iter(())))
        frames = np.rint((numbers[:, 0] - timing.start - timing.length / 2) / timing.shift)
        yield Entry(key, numbers[:, 1:], frames=frames.astype("i4"), in_training=InTraining(mark))


def read_table(path: str) -> Table:
    sheet = read_sheet(
        read_lines(path),
        path,
        lambda cells: len(cells) > 1 and cells[0].lower() == "utt",
        "`utt` first, then the class names",
    )
    lineage, origins = _read_beside(path)
    names = sheet.header[1:]
    has_mark = names[-1].lower().replace(" ", "_") == "in_training"
    is_per_frame = names[0] == "frame_time"
    classes = tuple(map(unescape_cell, names[is_per_frame : len(names) - has_mark]))
    if not classes or "" in classes or len(set(classes)) < len(classes):
        raise EmotkError(f"{path} needs each class named once, but has {excerpt(str(classes))}.")
    if "in_training" in (each.lower() for each in classes):
        raise EmotkError(f"{path}: in_training must be the last column.")
    entries: Iterator[Entry] = (_parse_row(row, has_mark, path) for row in sheet.rows)
    if is_per_frame:
        if lineage.timing is None:
            raise EmotkError(f"{path} holds frames, so it needs {path}.lineage. Score again.")
        entries = _by_utterance(entries, lineage.timing, origins, len(classes))

    def complete(entry: Entry) -> Entry:
        speaker, fingerprint, _ = origins.get(entry.key, (entry.speaker, entry.fingerprint, 0))
        # Another tool's scores may differ only past float32's seven digits.
        values = entry.values.astype(np.float32) if origins else entry.values
        return replace(entry, values=values, speaker=speaker, fingerprint=fingerprint)

    return Table(path, replace(lineage, classes=classes), map(complete, entries))
