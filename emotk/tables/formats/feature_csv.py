"""Features as CSV with named columns, for spreadsheets, R and pandas."""

import csv
from collections.abc import Iterable
from itertools import chain

from emotk import files
from emotk.tables.entry import Entry
from emotk.tables.lineage import Lineage
from emotk.tables.text.names import escape_cell


def write_table(path: str, lineage: Lineage, entries: Iterable[Entry]) -> None:
    """A row a vector, or a row a frame. An empty vector has empty cells."""
    remaining, opening = iter(entries), []
    for entry in remaining:  # only an entry with values tells the width
        opening.append(entry)
        if entry.values.size:
            break
    shape = opening[-1].values.shape if opening else (0,)
    names = lineage.classes or lineage.columns or [f"dim_{at}" for at in range(shape[-1])]
    timing = lineage.timing
    frame_heading = ["frame_time" if timing else "frame_index"] * (len(shape) == 2)
    with files.publish_text(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["utt", "speaker", *frame_heading, *map(escape_cell, names)])
        for entry in chain(opening, remaining):
            who = [escape_cell(entry.key), escape_cell(entry.speaker)]
            # As text, float32 takes the fewest digits that give the same number back.
            cells = entry.values.astype(str).tolist()
            if not frame_heading:
                writer.writerow(who + (cells or [""] * len(names)))
                continue
            times = entry.starts(timing) + timing.length / 2 if timing else entry.frame_indices()
            writer.writerows(
                [*who, round(time, 6), *row]
                for time, row in zip(times.tolist(), cells, strict=False)
            )
