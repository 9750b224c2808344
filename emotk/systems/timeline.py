"""The rows that predict writes, and their forms."""

import csv
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import numpy as np

from emotk import files
from emotk.errors import EmotkError
from emotk.phones.segments import Segment
from emotk.phones.textgrid import format_textgrid
from emotk.systems.predictor import Prediction
from emotk.tables.names import escape_cell

_NEIGHBOUR_SECONDS = 5.0
# Praat saves it again with spaces at the ends of its lines.
_OUR_GRID = re.compile(rb'\n +name = "emotion"\n')


@dataclass(frozen=True)
class Row:
    file: str
    start: float
    end: float
    prediction: Prediction


def smoothed(rows: Sequence[Row], weight: float) -> list[Row]:
    """Mix each piece's scores with those of the pieces before and after it, if they are near."""
    result = list(rows)
    spoken = [at for at, row in enumerate(rows) if row.prediction.scores]
    for place, at in enumerate(spoken):
        own = rows[at]
        near = [rows[other] for other in spoken[max(0, place - 1) : place + 2]]
        near = [r for r in near if max(r.start - own.end, own.start - r.end) <= _NEIGHBOUR_SECONDS]
        values = [list(row.prediction.scores.values()) for row in near]
        mixed = np.average(values, axis=0, weights=[1 if row is own else weight for row in near])
        scores = dict(zip(own.prediction.scores, mixed.tolist(), strict=True))
        label = max(scores, key=scores.__getitem__)
        result[at] = replace(own, prediction=replace(own.prediction, label=label, scores=scores))
    return result


class RowWriter:
    """TSV or JSON Lines. Each row is flushed, for a reader who is waiting."""

    def __init__(self, file: TextIO, classes: Sequence[str], form: str) -> None:
        self._file, self._classes, self._form = file, classes, form
        self._tsv = csv.writer(file, delimiter="\t", lineterminator="\n")
        if form == "tsv":
            self._tsv.writerow(
                ["file", "start", "end", "label", *map(escape_cell, classes), "note"]
            )
            file.flush()

    def write(self, row: Row) -> None:
        found = row.prediction
        if self._form == "tsv":
            scores = [found.scores.get(name, math.nan) for name in self._classes]
            cells = [f"{score:.4f}" if found.scores else "" for score in scores]
            times = f"{row.start:.2f}", f"{row.end:.2f}"
            self._tsv.writerow(
                [escape_cell(row.file), *times, escape_cell(found.label), *cells, found.note]
            )
        else:
            times_and_name = {
                "file": row.file,
                "start": round(row.start, 3),
                "end": round(row.end, 3),
            }
            print(json.dumps(times_and_name | vars(found)), file=self._file)
        self._file.flush()


def write_timelines(stem: str, rows: Sequence[Row], classes: Sequence[str], seconds: float) -> None:
    """Write STEM.TextGrid and STEM.png."""
    from emotk.evaluation import plots

    spoken = [(row.start, row.end, row.prediction) for row in rows if row.prediction.scores]
    grid = Path(f"{stem}.TextGrid")
    if grid.is_file() and not _OUR_GRID.search(grid.read_bytes()):
        raise EmotkError(
            f"{grid} is not from predict, and would be lost. Name another --timelines."
        )
    with files.publish_text(grid) as file:
        segments = [Segment(start, end, found.label) for start, end, found in spoken]
        file.write(format_textgrid(segments, seconds, "emotion"))
    spans = [(start, end, found.label, found.scores[found.label]) for start, end, found in spoken]
    plots.save(plots.timeline(spans, classes, seconds), f"{stem}.png")
