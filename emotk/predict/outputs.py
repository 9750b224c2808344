"""The files that predict writes: rows, summaries, TextGrids and pictures."""

import csv
import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from emotk import file_kinds, files
from emotk.audio.vad.endpointing import LONGEST_SECONDS
from emotk.errors import EmotkError, counted
from emotk.phones.formats.textgrid import format_tiers
from emotk.phones.intervals import Interval
from emotk.predict.summary import FLAG_SEPARATOR, summarise, summary_columns
from emotk.predict.timeline import Row, Timeline, by_talker
from emotk.systems.system import System
from emotk.tables.text.names import escape_cell

log = logging.getLogger(__name__)

_LAST_COLUMNS = ("note", "channel", "speaker", "recording")
_SUMMARY_FORMS = {".csv": "csv", ".tsv": "tsv", ".txt": "tsv", ".jsonl": "jsonl"}


class _Table:
    """CSV, TSV or JSON Lines. Each line is flushed, for a reader who is waiting."""

    def __init__(self, file: TextIO, form: str, columns: Sequence[str]) -> None:
        self._file, self.is_json = file, form == "jsonl"
        self._cells = csv.writer(
            file, "excel" if form == "csv" else "excel-tab", lineterminator="\n"
        )
        if not self.is_json:
            self.write_cells(columns)

    def write_cells(self, cells: Iterable[object]) -> None:
        self._cells.writerow(
            escape_cell(c) if isinstance(c, str) and c != "-" else c for c in cells
        )
        self._file.flush()

    def write_json(self, record: object) -> None:
        print(json.dumps(record), file=self._file, flush=True)


class RowWriter:
    def __init__(self, file: TextIO, form: str, classes: Sequence[str]) -> None:
        columns = ["file", "start", "end", "label", *classes, *_LAST_COLUMNS]
        self._classes, self._table = classes, _Table(file, form, columns)

    def write(self, row: Row) -> None:
        last = {name: getattr(row, name) for name in _LAST_COLUMNS}
        if self._table.is_json:
            times = {"start": round(row.start, 3), "end": round(row.end, 3)}
            self._table.write_json(
                {"file": row.file, **times, "label": row.label, "scores": row.scores, **last}
            )
        else:
            scores = [f"{row.scores[name]:.4f}" if row.scores else "" for name in self._classes]
            self._table.write_cells(
                [row.file, f"{row.start:.2f}", f"{row.end:.2f}", row.label, *scores, *last.values()]
            )


class SummaryWriter:
    def __init__(self, file: TextIO, form: str, system: System) -> None:
        self._system, self._table = system, _Table(file, form, summary_columns(system))
        self._talkers = 0
        self._flags: Counter[str] = Counter()

    def log_flags(self) -> None:
        for name, cutoff in self._system.cutoffs.items():
            flagged = f"{self._flags[name]:,} of {counted(self._talkers, 'talker')}"
            log.info("%s_score reaches its cut-off, %g, for %s", name, cutoff, flagged)

    def write(self, rows: Sequence[Row]) -> None:
        for record in summarise(rows, self._system):
            self._talkers += bool(record["speech_seconds"])
            self._flags.update(str(record.get("flagged")).split(FLAG_SEPARATOR))
            if self._table.is_json:
                self._table.write_json(record)
            else:
                self._table.write_cells(record.values())


def _intervals(rows: Iterable[Row], is_ratings: bool) -> Iterator[Interval]:
    """A tier's intervals cannot overlap, as a talker's turns may."""
    reached = 0.0
    for row in rows:
        if row.scores and row.end > reached:
            ratings = ", ".join(f"{name} {value:.2f}" for name, value in row.scores.items())
            yield Interval(max(row.start, reached), row.end, ratings if is_ratings else row.label)
            reached = row.end


class TimelineWriter:
    """Writes a TextGrid and a picture of each recording that is more than one short clip."""

    def __init__(
        self, folder: str, classes: Sequence[str], is_ratings: bool, channel: int | None
    ) -> None:
        self._folder, self._classes, self._is_ratings = folder, classes, is_ratings
        self._suffix = "" if channel is None else f"-channel{channel}"
        self._names: set[str] = set()

    def _new_name(self, recording: str) -> str:
        usual = name = Path(recording).stem + self._suffix
        while name in self._names:
            name += "+"
        self._names.add(name)
        if name != usual:
            log.info("the timeline of %s is named %s", recording, name)
        return name

    def write(self, timeline: Timeline) -> None:
        if timeline.seconds <= LONGEST_SECONDS and len(timeline.rows) < 2:
            return
        from emotk.predict.timeline_picture import draw_timeline
        from emotk.reports import plots

        stem = f"{self._folder}/{self._new_name(timeline.recording)}"
        talkers, tiers = by_talker(timeline.rows), {}
        for talker, rows in talkers.items():
            name = f"emotion of {talker}" if len(talkers) > 1 else "emotion"
            tiers[name] = list(_intervals(rows, self._is_ratings))
        with files.publish_text(f"{stem}.TextGrid") as file:
            file.write(format_tiers(tiers, timeline.seconds))
        plots.save(draw_timeline(timeline, self._classes, self._is_ratings), f"{stem}.png")


@dataclass
class Writers:
    rows: RowWriter | None = None
    summary: SummaryWriter | None = None
    timelines: TimelineWriter | None = None
    labels: Counter[str] = field(default_factory=Counter)
    """How many rows have had each label."""

    def _write_row(self, row: Row) -> None:
        self.labels[row.label] += 1
        if self.rows:
            self.rows.write(row)

    def write(self, timeline: Timeline) -> None:
        for row in timeline.rows:
            self._write_row(row)
        if self.summary:
            self.summary.write(timeline.rows)
        if self.timelines:
            self.timelines.write(timeline)

    def write_stream(self, rows: Iterable[Row]) -> None:
        """Write each row as it comes, and the summary when they end."""
        kept = []
        for row in rows:
            self._write_row(row)
            if self.summary:
                kept.append(row)
        if self.summary:
            self.summary.write(kept)


@contextmanager
def open_writers(
    system: System,
    output: str,
    form: str,
    summary: str | None,
    timelines: str | None,
    channel: int | None,
) -> Iterator[Writers]:
    """A summary's ending chooses its form. One on standard output takes the place of the rows."""
    classes, is_ratings = system.classes, system.is_ratings
    summary_form = _SUMMARY_FORMS.get(Path(summary or "").suffix.lower() or f".{form}")
    if summary_form is None:
        raise EmotkError(f"--summary is {summary}, but must end in .csv, .tsv or .jsonl.")
    if summary and summary != "-" and Path(summary).resolve() == Path(output).resolve():
        raise EmotkError(f"--output and --summary are both {summary}. Name two files.")
    writers = Writers()
    with ExitStack() as stack:
        if summary:
            file = stack.enter_context(files.publish_text(summary, file_kinds.SUMMARY))
            writers.summary = SummaryWriter(file, summary_form, system)
        if summary != output:
            file = stack.enter_context(files.publish_text(output, file_kinds.PREDICTIONS))
            writers.rows = RowWriter(file, form, classes)
        if timelines:
            writers.timelines = TimelineWriter(timelines, classes, is_ratings, channel)
        yield writers
    if writers.summary:
        writers.summary.log_flags()
