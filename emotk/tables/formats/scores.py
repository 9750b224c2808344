"""scores.tsv: a header of `utt`, the classes and `in_training`, then a row an utterance.

The file stays plain for awk and spreadsheets. Lineage, speakers and fingerprints go beside it in
NAME.lineage, which is used only while the table holds the cells that it was written with.
"""

import codecs
import csv
import io
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import xxhash

from emotk import file_kinds, files
from emotk.errors import EmotkError, excerpt, some
from emotk.tables.entry import NO_FINGERPRINT, Entry, InTraining, Table
from emotk.tables.lineage import Lineage, Timing
from emotk.tables.text.lists import check_key, read_lines
from emotk.tables.text.names import escape_cell, unescape_cell
from emotk.tables.text.sheets import SheetLine, parse_number, read_sheet

log = logging.getLogger(__name__)
_MARKS = {str(each): each for each in InTraining}
_KEY, _TIME, _MARK = "utt", "frame_time", "in_training"


class _Origin(NamedTuple):
    speaker: str = ""
    fingerprint: int = NO_FINGERPRINT
    mark: InTraining = InTraining.UNKNOWN


@dataclass(frozen=True)
class _Sidecar:
    """NAME.lineage, a line for each field. Format 2 has a fourth line, which is not used."""

    digest: str
    lineage: Lineage
    origins: dict[str, _Origin]


def _write_rows(file: TextIO, rows: Iterable[Sequence[str]]) -> None:
    csv.writer(file, delimiter="\t", lineterminator="\n").writerows(rows)


def _header(classes: Iterable[str], has_time: bool) -> list[str]:
    return [_KEY, *([_TIME] if has_time else []), *map(escape_cell, classes), _MARK]


def _rows_of(entry: Entry, timing: Timing | None) -> Iterator[list[str]]:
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
    origins = {}

    def rows() -> Iterator[list[str]]:
        yield _header(lineage.classes, lineage.timing is not None)
        for entry in entries:
            origins[entry.key] = entry.speaker, entry.fingerprint, entry.in_training
            yield from _rows_of(entry, lineage.timing)

    with files.publish_text(path, file_kinds.SCORES) as file:
        _write_rows(file, rows())
        if path != "-" and not files.is_stream(Path(path)):
            file.flush()
            with files.publish_text(f"{path}.lineage") as beside:
                lines = [files.digest_of(file.name), lineage.to_json(), json.dumps(origins)]
                beside.write("\n".join(lines) + "\n")


def _read_sidecar(path: str) -> _Sidecar | None:
    beside = Path(f"{path}.lineage")
    files.note_input(beside, is_text=True)
    if not (beside.is_file() and Path(path).is_file()):
        return None
    try:
        digest, lineage, listed, *_ = (
            beside.read_bytes().removeprefix(codecs.BOM_UTF8).strip().splitlines()
        )
        origins = {
            key: _Origin(str(speaker), int(fingerprint) % 2**64, InTraining(mark))
            for key, (speaker, fingerprint, mark) in json.loads(listed).items()
        }
        return _Sidecar(digest.decode(), Lineage.from_json(lineage, str(beside)), origins)
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise EmotkError(f"{beside} is damaged. Delete it, or score again.") from None


def _heading(cell: str) -> str:
    return cell.lower().replace(" ", "_")


def match_case(names: Iterable[str], known: Iterable[str]) -> tuple[str, ...]:
    """Spell each of `names` as `known` does, where the two differ only in case."""
    given, exact = tuple(names), set(known)
    spellings = {name.casefold(): name for name in exact - set(given)}
    return tuple(name if name in exact else spellings.pop(name.casefold(), name) for name in given)


class _ScoreSheet:
    """The cells of a file as emotk writes them: key, any time, scores by class name, any mark."""

    def __init__(self, path: str, known_classes: Sequence[str] = ()) -> None:
        sheet = read_sheet(
            read_lines(path),
            path,
            lambda cells: len(cells) > 1 and _KEY in map(_heading, cells),
            "`utt` and the class names",
        )
        headings = [_heading(cell) for cell in sheet.header]
        place = {name: headings.index(name) for name in (_KEY, _TIME, _MARK) if name in headings}
        columns = [at for at in range(len(headings)) if at not in place.values()]
        names = match_case((unescape_cell(sheet.header[at]) for at in columns), known_classes)
        if not names or len(set(names)) < len(names) or {"", _MARK} & {*map(_heading, names)}:
            raise EmotkError(f"{path} needs each class named once, but has {excerpt(str(names))}.")
        column_of = dict(zip(names, columns, strict=True))
        self.path, self.has_time, self.has_mark = path, _TIME in place, _MARK in place
        self.classes = tuple(known_classes if {*known_classes} == {*names} else sorted(names))
        order = [place[_KEY], place.get(_TIME), *map(column_of.get, self.classes), place.get(_MARK)]
        self.rows: Iterator[SheetLine] = (
            (number, [cells[at] for at in order if at is not None]) for number, cells in sheet.rows
        )

    def _parse(self, row: SheetLine, origins: dict[str, _Origin]) -> Entry:
        number, (key, *cells) = row
        where = f"{self.path}, line {number}"
        check_key(key, where)
        key = unescape_cell(key)
        speaker, fingerprint, mark = origins.get(key, _Origin())
        if self.has_mark:
            if (cell := cells.pop().lower()) not in _MARKS:
                raise EmotkError(
                    f"{where}: in_training is {excerpt(cell)}, not one of {some(_MARKS)}."
                )
            mark = _MARKS[cell]
        try:
            numbers = np.array(cells, np.float64)
        except ValueError:
            numbers = np.array([parse_number(cell, where) for cell in cells])
        # Another tool's scores may differ only past float32's seven digits.
        values = numbers.astype(np.float32) if origins and not self.has_time else numbers
        return Entry(key, values, speaker, fingerprint, None, mark)

    def entries(self, sidecar: _Sidecar | None) -> Iterator[Entry]:
        rows = (self._parse(row, sidecar.origins if sidecar else {}) for row in self.rows)
        if not self.has_time:
            return rows
        if sidecar is None or sidecar.lineage.timing is None:
            raise EmotkError(
                f"{self.path} holds frames, so it needs {self.path}.lineage. Score again."
            )
        return _by_utterance(rows, sidecar.lineage.timing, sidecar.origins, len(self.classes))


def _by_utterance(
    rows: Iterator[Entry], timing: Timing, origins: dict[str, _Origin], width: int
) -> Iterator[Entry]:
    """Gather per-frame rows. An utterance with no frames has no row, but keeps its entry."""
    groups = groupby(rows, lambda row: row.key)
    found, group = next(groups, ("", iter(())))
    for key, (speaker, fingerprint, mark) in origins.items():
        numbers = np.empty((0, width + 1))
        if key == found:
            numbers = np.stack([row.values for row in group])
            found, group = next(groups, ("", iter(())))
        frames = np.rint((numbers[:, 0] - timing.start - timing.length / 2) / timing.shift)
        scores = numbers[:, 1:].astype(np.float32)
        yield Entry(key, scores, speaker, fingerprint, frames.astype("i4"), mark)


def _is_unedited(path: str, sidecar: _Sidecar) -> bool:
    """Whether the table has the cells that it was written with, in any dialect and order."""
    if files.digest_of(path) == sidecar.digest:
        return True
    sheet = _ScoreSheet(path, sidecar.lineage.classes)
    place = {escape_cell(key): at for at, key in enumerate(sidecar.origins)}
    rows = [cells for _, cells in sheet.rows]
    if not sheet.has_time:  # frames are read in the order in which they were written
        rows.sort(key=lambda cells: place.get(cells[0], -1))
    as_written = io.StringIO()
    _write_rows(as_written, [_header(sheet.classes, sheet.has_time), *rows])
    return xxhash.xxh3_64_hexdigest(as_written.getvalue().encode()) == sidecar.digest


def read_table(path: str) -> Table:
    sidecar = _read_sidecar(path)
    if sidecar is None or _is_unedited(path, sidecar):
        lineage = sidecar.lineage if sidecar else Lineage()
        sheet = _ScoreSheet(path, lineage.classes)
        return Table(path, replace(lineage, classes=sheet.classes), sheet.entries(sidecar))
    log.warning(
        "%s was edited or rounded, so its lineage and speakers are not used, and in_training `no` "
        "counts as `unknown`. Score again to keep them.",
        path,
    )

    def distrusted(entry: Entry) -> Entry:
        """An edit can neither remove a recorded leak nor vouch that there was none."""
        marks = entry.in_training, sidecar.origins.get(entry.key, _Origin()).mark
        return replace(entry, in_training=max(*marks, InTraining.UNKNOWN, key=InTraining.severity))

    sheet = _ScoreSheet(path)
    return Table(path, Lineage(classes=sheet.classes), map(distrusted, sheet.entries(None)))
