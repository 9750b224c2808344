"""A table with a row an utterance: `path`, and any of the other columns in `columns.HEADINGS`."""

import math
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from emotk import files
from emotk.corpora.columns import Record, read_records
from emotk.corpora.common import Corpus, as_key
from emotk.errors import EmotkError, excerpt, some
from emotk.tables.datadir import RESERVED_COLUMNS, DataDir, Utterance, audio_of_path
from emotk.tables.lists import check_key
from emotk.tables.names import column_name, one_spelling
from emotk.tables.speakers import tidy_speakers


def _locate(record: Record, folder: Path) -> str:
    cell = record["path"]
    for spelling in (cell, cell.replace("\\", "/")):
        path = files.absolute(folder / spelling)
        if os.path.isfile(path):  # noqa: PTH113 - a cell may be too long for Path.is_file
            return path
    raise EmotkError(
        f"{record.where}: there is no file {excerpt(cell, 200)}. "
        f"Paths are absolute, or relative to {folder.absolute()}."
    )


def names_of_files(paths: Sequence[str]) -> dict[str, str]:
    """Stems where they are unique; else paths from the common folder, with endings if need be."""
    distinct = sorted(set(paths))
    root = os.path.commonpath([Path(each).parent for each in distinct])
    relative = [Path(each).relative_to(root) for each in distinct]
    for spell in (lambda p: p.stem, lambda p: str(p.with_suffix("")), str):
        names = [as_key(spell(each)) for each in relative]
        if len(set(names)) == len(names):
            return dict(zip(distinct, names, strict=True))
    raise EmotkError(f"files under {root} differ only in spaces and underscores. Rename them.")


def _utterance(record: Record, path: str, name: str, speaker: str) -> Utterance:
    start = record.seconds("start") if record.cells.get("start") else 0.0
    end = record.seconds("end") if record.cells.get("end", "") not in ("", "-1") else None
    if "duration" in record.cells:
        end = start + record.seconds("duration")
    if not 0 <= start < (math.inf if end is None else end) or end == math.inf:
        raise EmotkError(f"{record.where}: the start must be 0 or more, and before the end.")
    channel = record.cells.get("channel", "")
    if channel and not (channel.isdecimal() and len(channel) < 5):
        raise EmotkError(f"{record.where}: the channel is {excerpt(channel)}. Count from 0.")
    is_part = bool({"start", "end", "channel"} & record.cells.keys())
    key = name + (f"-ch{channel}" if channel else "")
    if start or end is not None:
        key += f"-{round(1000 * start):08d}-" + (
            "end" if end is None else f"{round(1000 * end):08d}"
        )
    key = as_key(record["key"]) if "key" in record.cells else key
    check_key(key, record.where)
    number = int(channel) if channel else None
    return Utterance(key, audio_of_path(path), start, end, number, speaker, name * is_part)


def data_of(records: Sequence[Record], folder: Path, partial_labels: bool = False) -> DataDir:
    present = records[0].cells.keys()
    paths = [_locate(record, folder) for record in records]
    names = names_of_files(paths)
    values: dict[str, list[str]] = {
        name: one_spelling(
            r.cells[name] if name == "label" and partial_labels else r[name] for r in records
        )
        for name in ("label", "session", "fold", "split")
        if name in present
    }
    speakers = tidy_speakers(record.cells.get("speaker", "") for record in records)
    for heading in records[0].others:
        if (name := column_name(heading)) and name not in RESERVED_COLUMNS:
            values[name] = [" ".join(record.others[heading].split()) for record in records]
    if "text" in present:
        values["text"] = [" ".join(record.cells["text"].split()) for record in records]
    utterances = list(map(_utterance, records, paths, map(names.__getitem__, paths), speakers))
    keys = [each.key for each in utterances]
    if repeated := {key for key, count in Counter(keys).items() if count > 1}:
        last = max(at for at, key in enumerate(keys) if key in repeated)
        raise EmotkError(f"{records[last].where}: listed more than once: {some(repeated)}.")
    return DataDir(
        utterances,
        {
            name: {k: v for k, v in zip(keys, cells, strict=True) if v or name == "text"}
            for name, cells in values.items()
        },
    )


def read(path: Path, chosen: Mapping[str, str] = {}, partial_labels: bool = False) -> Corpus:
    records = read_records(path, ["path"], chosen)
    unused = [f"Kept the other columns {some(records[0].others, 20)}."] * bool(records[0].others)
    return Corpus(data_of(records, path.parent, partial_labels), unused)


def find_table(folder: Path, stem: str) -> Path | None:
    found = [path for end in (".tsv", ".csv") if (path := folder / f"{stem}{end}").is_file()]
    if len(found) > 1:
        raise EmotkError(f"{folder} has both {stem}.tsv and {stem}.csv. Keep one.")
    return found[0] if found else None
