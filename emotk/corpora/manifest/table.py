"""Importing a manifest: a table with a row for each utterance, or for each rater of one."""

import math
import os
import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from emotk.corpora.common import Corpus, ImportOptions, as_key
from emotk.corpora.manifest import label_studio, raters
from emotk.corpora.manifest.columns import HEADINGS, ManifestRow, has_heading, read_manifest
from emotk.corpora.manifest.locating import locate
from emotk.data.directory import (
    COMPLETE_COLUMNS,
    RESERVED_COLUMNS,
    DataDir,
    Utterance,
    audio_of_path,
)
from emotk.data.speakers import tidy_speakers
from emotk.errors import EmotkError, counted, excerpt, some
from emotk.tables.text.lists import check_key, looks_like_ratings
from emotk.tables.text.names import column_name, folded, one_spelling
from emotk.tables.text.sheets import is_numeric
from emotk.tables.text.workbooks import TABLE_ENDINGS

RowsByKey = Mapping[str, Sequence[ManifestRow]]
"""The rows of each utterance. It has several if each rater has a row."""


def names_of_files(paths: Sequence[str]) -> dict[str, str]:
    """Stems where they are unique; else paths from the common folder, with endings if need be."""
    distinct = sorted(set(paths))
    root = os.path.commonpath(list({each.rpartition("/")[0] + "/" for each in distinct}))
    for spell in (
        lambda path: path.stem,
        lambda path: str(path.relative_to(root).with_suffix("")),
        lambda path: str(path.relative_to(root)),
    ):
        names = [as_key(spell(Path(each))) for each in distinct]
        if len(set(names)) == len(names):
            return dict(zip(distinct, names, strict=True))
    raise EmotkError(f"files under {root} differ only in spaces and underscores. Rename them.")


def _utterance(record: ManifestRow, audio: str, name: str, speaker: str) -> Utterance:
    start, end = record.start or 0.0, record.end
    if not 0 <= start < (math.inf if end is None else end) or end == math.inf:
        raise EmotkError(f"{record.where}: the start must be 0 or more, and before the end.")
    channel = record.cells.get("channel", "").removesuffix(".0")  # as pandas writes it
    if channel and not (channel.isdecimal() and len(channel) < 5):
        raise EmotkError(f"{record.where}: the channel is {excerpt(channel)}. Count from 0.")
    is_part = not record.cells.keys().isdisjoint(["start", "end", "channel"])
    key = name + (f"-ch{channel}" if channel else "")
    if start or end is not None:
        until = "end" if end is None else f"{round(1000 * end):08d}"
        key += f"-{round(1000 * start):08d}-{until}"
    key = as_key(record["key"]) if "key" in record.cells else key
    check_key(key, record.where)
    number = int(channel) if channel else None
    return Utterance(key, audio, start, end, number, speaker, name if is_part else "")


def _renaming(record: ManifestRow, **new_names: str) -> str:
    """The options that give columns other names, so that they lose their usual meaning."""
    renamed = sorted(new_names.keys() & record.headings.keys(), reverse=True)
    values = (f"{new_names[name]}={record.headings[name]}" for name in renamed)
    return " ".join(f"--column {shlex.quote(each)}" for each in values)


def _utterances(
    records: Sequence[ManifestRow], paths: Sequence[str]
) -> tuple[list[Utterance], RowsByKey]:
    names = names_of_files(paths)
    audio = {path: audio_of_path(path) for path in names}
    speakers = tidy_speakers(record.cells.get("speaker", "") for record in records)
    utterances: dict[str, Utterance] = {}
    rows: dict[str, dict[str, ManifestRow]] = defaultdict(dict)
    for record, path, speaker in zip(records, paths, speakers, strict=True):
        utterance = _utterance(record, audio[path], names[path], speaker)
        key, rater = utterance.key, record.cells.get("rater", "")
        if utterances.setdefault(key, utterance) != utterance and "key" in record.cells:
            raise EmotkError(
                f"{record.where}: listed more than once: {key}.\nIf that column is not a key, as "
                f"in MELD, give prepare-data {_renaming(record, key='number')}."
            )
        if utterances[key] != utterance or rater in rows[key]:
            hint = "" if rater else " If a row is a rater's, give --column rater=HEADING."
            raise EmotkError(f"{record.where}: listed more than once: {key}.{hint}")
        rows[key][rater] = record
    return list(utterances.values()), {key: list(each.values()) for key, each in rows.items()}


def _check_against_audio(utterances: Sequence[Utterance], rows: RowsByKey) -> None:
    """Refuse times or channels that mean something else, as MELD's and EmoBox's do.

    The median row shows that. A single bad row or file is left for validate-data to report.
    """
    median = sorted(utterances, key=lambda each: (each.start, each.channel or 0))[len(rows) // 2]
    if not (median.start or median.channel):
        return
    from emotk.audio.decode.recordings import Recordings

    whole, record = Utterance("", median.audio), rows[median.key][0]
    try:
        with closing(Recordings([whole])) as recordings, closing(recordings.open(whole)) as sound:
            seconds, channels = sound.length / sound.rate, sound.channels
    except (EmotkError, OSError):
        return
    if 0 < seconds <= median.start and "start" in record.headings:
        raise EmotkError(
            f"{record.where}: the start is {median.start:g} s, but the file lasts {seconds:.2f} s."
            "\nIf the files are already cut at these times, give prepare-data "
            f"{_renaming(record, start='source_start', end='source_end')}."
        )
    if (median.channel or 0) >= channels and "channel" in record.headings:
        raise EmotkError(
            f"{record.where}: the file has no channel {median.channel}, counting from 0.\nIf that "
            f"is the number of channels, give prepare-data {_renaming(record, channel='channels')}."
        )


def _name_the_others(records: Sequence[ManifestRow], skipped: set[str]) -> list[str]:
    """Move the other columns into `cells`. One whose name is taken gets a number."""
    taken = {*HEADINGS, *RESERVED_COLUMNS, *records[0].cells} - {"duration"}
    names = {}
    for heading in dict.fromkeys(heading for record in records for heading in record.others):
        if heading not in skipped and (stem := column_name(heading)):
            name, number = stem, 1
            while name in taken:
                number += 1
                name = f"{stem}_{number}"
            taken.add(name)
            names[heading] = name
    for record in records:
        record.cells.update({name: record.others.get(h, "") for h, name in names.items()})
    return list(names.values())


def _combined(
    votes: raters.Votes, name: str, options: ImportOptions, notes: list[str]
) -> dict[str, str]:
    cast = [vote for row in votes.values() for vote in row.values()]
    if name == "label" and name not in options.targets and not looks_like_ratings(cast):
        return raters.majority_labels(votes, notes)
    return raters.mean_ratings(votes, name, notes)


def _column(rows: RowsByKey, name: str, options: ImportOptions, notes: list[str]) -> dict[str, str]:
    """Each utterance's value. If its raters' rows differ, that is their majority or mean."""
    cells = {key: [record.cells.get(name, "") for record in each] for key, each in rows.items()}
    repeated = {key: each for key, each in cells.items() if len(each) > 1}
    disputed = [key for key, each in repeated.items() if len({*map(folded, each)} - {""}) > 1]
    is_judged = name == "label" or name in options.targets
    if disputed and not is_judged:
        if name in COMPLETE_COLUMNS:
            raise EmotkError(
                f"{rows[disputed[0]][-1].where}: the rows of {disputed[0]} differ in their {name}."
            )
        values = (cell for each in cells.values() for cell in each)
        if options.targets or name == "rater" or not is_numeric(values):
            if name != "rater":
                notes.append(f"Did not keep {name}, which differs by rater.")
            return {}
    if disputed or (repeated and is_judged):
        votes = {
            key: {record.cells.get("rater", ""): record.cells.get(name, "") for record in each}
            for key, each in rows.items()
        }
        return _combined(votes, name, options, notes)
    given = {key: max(each) for key, each in cells.items()}
    if name == "text":
        return {key: " ".join(text.split()) for key, text in given.items()}
    if name in COMPLETE_COLUMNS and not (name == "label" and options.partial_labels):
        given = {key: value or rows[key][0][name] for key, value in given.items()}
    spelled = zip(given, one_spelling(given.values()), strict=True)
    return {key: value for key, value in spelled if value}


def corpus_of(records: list[ManifestRow], options: ImportOptions, notes: list[str]) -> Corpus:
    records = label_studio.with_regions(records)
    paths = locate(records, options.audio_folders)
    utterances, rows = _utterances(records, paths)
    _check_against_audio(utterances, rows)
    known = list(dict.fromkeys(name for record in records for name in record.cells))
    by_rater = raters.rater_columns(records[0].others, options.raters)
    if "label" not in known and not (by_rater or options.partial_labels):
        raters.refuse_unnamed_raters(records[0])
    others = _name_the_others(records, {heading for each in by_rater.values() for heading in each})
    names = [n for n in known if n in (*COMPLETE_COLUMNS, "rater") or n not in HEADINGS] + others
    columns = {name: _column(rows, name, options, notes) for name in names}
    for name, headings in by_rater.items():
        votes = {k: {h: each[0].others.get(h, "") for h in headings} for k, each in rows.items()}
        columns[name] = _combined(votes, name, options, notes)
    data = DataDir(utterances, {name: column for name, column in columns.items() if column})
    if kept := [name for name in others if columns[name]]:
        notes.append(f"The other columns are {some(kept, 20)}.")
    undecided = len(rows) - len(columns.get("label", rows))
    if undecided and not options.partial_labels:
        notes.append(f"Dropped {counted(undecided, 'utterance')} with no majority.")
        data = data.subset(columns["label"])
    return Corpus(data, notes, "table")


def rows_of(path: Path, options: ImportOptions, notes: list[str]) -> list[ManifestRow]:
    chosen = {}
    for name, heading in options.headings:
        if not options.has_several or has_heading(path, name, heading):
            chosen[name] = heading
    if lacking := [heading for name, heading in options.headings if name not in chosen]:
        notes.append(f"{path.name} has no column {some(lacking)}.")
    return read_manifest(path, ["path"], chosen, options.targets)


def read(path: Path, options: ImportOptions) -> Corpus:
    notes: list[str] = []
    return corpus_of(rows_of(path, options, notes), options, notes)


def find_table(folder: Path, stem: str) -> Path | None:
    """The table of this name, in any case. Delimited text goes before the other forms."""
    named = sorted(p for p in folder.glob("*") if p.stem.lower() == stem and p.is_file())
    found = [path for path in named if path.suffix.lower() in TABLE_ENDINGS[:2]]
    found = found or [path for path in named if path.suffix.lower() in TABLE_ENDINGS]
    if len(found) > 1:
        raise EmotkError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None
