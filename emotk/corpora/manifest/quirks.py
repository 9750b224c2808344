"""Columns that public corpora and annotation tools use in another sense than ours."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from emotk.corpora.manifest.columns import Record
from emotk.data.directory import Utterance, audio_of_path
from emotk.errors import EmotkError, excerpt
from emotk.tables.text.names import column_name

_PROBES = 3


def _regions(record: Record) -> list[Record]:
    cell = record.cells.get("label", "")
    if not cell.startswith(("[{", '["', '{"')):
        return [record]
    try:
        regions = []
        for region in json.loads(cell):
            (label,) = region["labels"]
            cells = {"start": "", "label": label.strip(), "channel": str(region.get("channel", 0))}
            start, end = float(region["start"]), float(region["end"])
            regions.append(replace(record, cells=record.cells | cells, start=start, end=end))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise EmotkError(
            f"{record.where}: the label {excerpt(cell)} is JSON, but not a list of regions that "
            "each have a start, an end and one label."
        ) from None
    return regions


def with_regions(records: list[Record]) -> list[Record]:
    """Label Studio puts a file's labelled regions in its label cell, as JSON. Give each a row."""
    regions = [region for record in records for region in _regions(record)]
    # It writes channel 0 also when it shows all channels as one.
    if "channel" not in records[0].cells and {r.cells.get("channel", "0") for r in regions} == {
        "0"
    }:
        for region in regions:
            region.cells.pop("channel", None)
    return regions


def _length_and_channels(path: str) -> tuple[float, int]:
    """Zeros for a file that cannot be read, which is for validate-data to report."""
    from emotk.audio.decode.recordings import Recordings

    whole = Utterance("", audio_of_path(path))
    try:
        with closing(Recordings([whole])) as recordings, closing(recordings.open(whole)) as sound:
            return sound.length / sound.rate, sound.channels
    except (EmotkError, OSError):
        return 0.0, 0


def _times_are_in_a_source(records: Sequence[Record], paths: Sequence[str]) -> bool:
    """MELD's times say where each clip was cut from: they span its length, but lie beyond it."""
    spans = {path: (r.start or 0.0, r.end or 0.0) for r, path in zip(records, paths, strict=True)}
    if len(spans) < len({(path, r.start) for r, path in zip(records, paths, strict=True)}):
        return False
    latest = sorted((p for p in spans if spans[p][0] > 0), key=spans.__getitem__)[-_PROBES:]
    fitting = 0
    for path in latest:
        (start, end), (length, _) = spans[path], _length_and_channels(path)
        fitting += 0 < length <= start and abs(end - start - length) < 0.5 + 0.1 * length
    return 2 * fitting > len(latest)


def _channel_is_a_count(records: Sequence[Record], paths: Sequence[str]) -> bool:
    """EmoBox's `channel` stands beside `sample_rate`, and says how many the file has."""
    samples = {r.cells.get("channel", ""): path for r, path in zip(records, paths, strict=True)}
    has_rate = "sample_rate" in map(column_name, records[0].others)
    if not samples.keys() <= ({"1", "2"} if has_rate else {"1"}):
        return False
    return all(_length_and_channels(path)[1] == int(count) for count, path in samples.items())


def _key_is_a_counter(records: Sequence[Record], paths: Sequence[str]) -> bool:
    """MELD's Utterance_ID, like many a `turn`, counts from the start of each dialogue."""
    if not all(record.cells.get("key", "").isdecimal() for record in records):
        return False
    uses = {(r.cells["key"], path, r.start) for r, path in zip(records, paths, strict=True)}
    return len(uses) > len({key for key, _, _ in uses})


def reinterpret(records: list[Record], paths: Sequence[str], notes: list[str]) -> list[Record]:
    """Set aside the columns that cannot mean what their headings mean to us, and say so."""
    aside = []
    if _key_is_a_counter(records, paths):
        aside += ["key"]
        notes.append("The table's utterance numbers repeat, so keys come from the file names.")
    if _channel_is_a_count(records, paths):
        aside += ["channel"]
        notes.append("Took the column `channel` for the number of channels, and did not use it.")
    if _times_are_in_a_source(records, paths):
        aside += ["start", "end", "duration"]
        notes.append("The times lie past the clips' ends and span their lengths: used whole clips.")
        records = [replace(record, start=None, end=None) for record in records]
    for name in aside:
        for record in records:
            record.cells.pop(name, None)
    return records
