"""Reading a user's table by the meaning of its columns, however they are headed."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from emotk.corpora.manifest.timestamps import (
    SAME_TIME,
    UNIT,
    is_in_milliseconds,
    parse_time,
    thousands_mark,
)
from emotk.errors import EmotkError, excerpt, some
from emotk.tables.text.names import column_name, folded
from emotk.tables.text.sheets import NoHeaderError, Sheet, SheetLine
from emotk.tables.text.workbooks import open_sheet

HEADINGS = {
    "path": "file filename filepath audio audiofile audiopath wav wavfile wavpath | audiofilepath",
    "key": "utt uttid utteranceid turn turnid",
    "speaker": "speakerid speakername spk spkid actor actorid subject subjectid participant"
    " | spkr spkrid talker talkerid participantid",
    "label": "emotion emotionlabel class category | emo emoclass labels",
    "session": "sessionid meeting meetingid call callid dialogue dialogueid",
    "fold": "foldid",
    "split": "set subset partition | splitset",
    "start": "starttime begin begintime onset tmin xmin",
    "end": "endtime stop stoptime finish tmax xmax",
    "duration": "dur",
    "channel": "",
    "text": "transcript transcription sentence",
    "rater": "raterid annotator annotatorid labeller labeler | judge coder listener workerid",
}
"""Each column's name, and the other headings that mean it. Those after `|` are a last resort."""

_TIMES = ("start", "end", "duration")
_LIKE_A_TIME = re.compile(r"(?<![a-z])(start|begin|end|stop|finish|onset|offset)", re.IGNORECASE)


def _normalised(heading: str) -> str:
    return re.sub(r"[\W_]", "", UNIT.sub("", folded(heading)))


def meaning_of(heading: str) -> str:
    """The name in HEADINGS that a heading stands for; empty if none."""
    plain = _normalised(heading)
    return next((name for name, others in HEADINGS.items() if plain in (name, *others.split())), "")


def named_column(text: str, option: str) -> str:
    """The column that a user means by this name in an option."""
    name = meaning_of(text) or column_name(text)
    if name in ("aug", "uniq"):
        raise EmotkError(f"{option} cannot name a column {name}: utt2{name} has another use.")
    return name


def parse_headings(columns: Sequence[str], targets: Sequence[str] = ()) -> list[tuple[str, str]]:
    """The values of --column, as pairs of a column's name and its heading."""
    headings = []
    for text in columns:
        name, _, heading = text.partition("=")
        if not column_name(name) or not heading:
            raise EmotkError(f"--column {excerpt(text)} must read NAME=HEADING, as in label=Mood.")
        column = column_name(name)
        headings.append((column if column in targets else named_column(name, "--column"), heading))
    return headings


@dataclass(frozen=True, slots=True)
class ManifestRow:
    where: str
    folder: Path
    """The folder that holds the table."""
    headings: Mapping[str, str]
    """The table's own heading for each column in `cells`."""
    cells: dict[str, str]
    """By the column's name: one in HEADINGS, or one that the user has given a heading for."""
    others: dict[str, str]
    """The cells of the other columns, by heading."""
    start: float | None = None
    end: float | None = None

    def __getitem__(self, name: str) -> str:
        if not self.cells.get(name):
            raise EmotkError(f"{self.where}: the {name} is empty. Fill it in, or delete the row.")
        return self.cells[name]


def _candidates(header: Sequence[str], name: str, chosen: Mapping[str, str]) -> list[int]:
    """The indices of the headings that fit a column best."""
    if name in chosen:
        if exact := [at for at, each in enumerate(header) if folded(each) == folded(chosen[name])]:
            return exact
        tiers = [_normalised(chosen[name])]
    else:
        tiers = [name, *HEADINGS[name].split("|")]
    plain = [_normalised(each) for each in header]
    found = ([at for at, each in enumerate(plain) if each in tier.split()] for tier in tiers)
    return next(filter(None, found), [])


def _open(path: Path, needed: Sequence[str], chosen: Mapping[str, str]) -> Sheet:
    def is_header(cells: list[str]) -> bool:
        is_split = len(cells) > 1 or not re.search(r"[\t,;]", cells[0])
        return is_split and all(_candidates(cells, name, chosen) for name in needed)

    try:
        return open_sheet(path, is_header, " and ".join(f"`{chosen.get(n, n)}`" for n in needed))
    except NoHeaderError as error:
        hint = f"\nprepare-data --column {needed[0]}=HEADING names another heading."
        raise NoHeaderError(f"{error}{'' if chosen else hint}") from None


def has_heading(path: Path, name: str, heading: str) -> bool:
    try:
        _open(path, [name], {name: heading})
    except NoHeaderError:
        return False
    return True


def _column_indices(
    header: Sequence[str], chosen: Mapping[str, str], ratings: Collection[str], path: Path
) -> dict[str, list[int]]:
    """The indices of each column. Only a time may have several, in different formats."""
    places = {name: _candidates(header, name, chosen) for name in chosen}
    taken = {at for found in places.values() for at in found}
    taken |= {at for at, each in enumerate(header) if column_name(each) in {*ratings} - {*HEADINGS}}
    free = ["" if at in taken else each for at, each in enumerate(header)]
    places = {name: _candidates(free, name, {}) for name in HEADINGS} | places
    if places["duration"] and not places["start"]:  # as in NeMo's manifests
        places["start"] = _candidates(free, "start", {"start": "offset"})
    if len(places["rater"]) > 1:
        del places["rater"]
    for name, found in places.items():
        if len(found) > 1 and name not in _TIMES:
            first, second = (excerpt(header[at]) for at in found[:2])
            raise EmotkError(
                f"{path}: both {first} and {second} could be the {name}. "
                f"Rename one, or give --column {name}=HEADING."
            )
    return {name: found for name, found in places.items() if found}


def _read_spans(
    header: Sequence[str], rows: Sequence[SheetLine], places: Mapping[str, list[int]], path: Path
) -> list[tuple[float | None, float | None]]:
    """Each row's start and end in seconds. A time that is given in several formats must agree."""
    in_ms = {at: is_in_milliseconds(header[at]) for name in _TIMES for at in places.get(name, ())}
    marks = {
        unit: thousands_mark(
            (row[at] for _, row in rows for at in in_ms if in_ms[at] == unit), unit, str(path)
        )
        for unit in set(in_ms.values())
    }

    def seconds(name: str, number: int, row: list[str]) -> float | None:
        where = f"{path}, line {number}, {name}"
        parsed = (parse_time(row[at], where, in_ms[at], marks[in_ms[at]]) for at in places[name])
        values = [each for each in parsed if each is not None]
        if len(values) > 1 and max(values) - min(values) > SAME_TIME:
            given = " but ".join(f"{excerpt(header[at])} is {row[at]}" for at in places[name])
            raise EmotkError(f"{where}: {given}. Choose one with --column {name}=HEADING.")
        return values[0] if values else None

    times = {name: [seconds(name, *row) for row in rows] for name in _TIMES if name in places}
    starts, ends = (times.get(name, [None] * len(rows)) for name in ("start", "end"))
    if "duration" in times:
        lengths = zip(starts, times["duration"], strict=True)
        ends = [None if length is None else (start or 0.0) + length for start, length in lengths]
    return list(zip(starts, ends, strict=True))


def read_manifest(
    path: Path,
    required: Sequence[str],
    chosen: Mapping[str, str] = {},
    ratings: Collection[str] = (),
) -> list[ManifestRow]:
    """`chosen` has the headings that the user has named. A column with no values is absent.

    A column in `ratings` keeps its own name, even if that is another heading for `label`.
    """
    needed = [*required, *(name for name in chosen if name not in required)]
    sheet = _open(path, required, chosen)
    for name, heading in chosen.items():
        if not _candidates(sheet.header, name, chosen):
            raise EmotkError(
                f"--column names {excerpt(heading)}, but {path} has only {some(sheet.header, 20)}."
            )
    header, rows = sheet.header, list(sheet.rows)
    places = _column_indices(header, chosen, ratings, path)
    if not rows:
        raise EmotkError(f"{path} has a header but no rows.")
    if "start" not in places or any(row[at] for at in places.get("end", ()) for _, row in rows):
        places.pop("duration", None)  # it then only describes the clip
    known = {at for found in places.values() for at in found}
    others = [at for at, each in enumerate(header) if each and at not in known]
    places = {
        name: found
        for name, found in places.items()
        if name in needed or any(row[at] for at in found for _, row in rows)
    }
    if "path" in places and ("start" not in places or places.keys().isdisjoint(_TIMES[1:])):
        for at in others:
            if _LIKE_A_TIME.search(header[at]) and re.fullmatch(r"[\d.,:]+", rows[0][1][at]):
                raise EmotkError(
                    f"{path}: {excerpt(header[at])} seems to say where utterances lie.\n"
                    "If it does, in seconds, give --column start=HEADING or end=HEADING. If not, "
                    "rename it with --column NAME=HEADING."
                )
    spans = _read_spans(header, rows, places, path)
    folder, headings = path.parent, {name: header[found[0]] for name, found in places.items()}
    return [
        ManifestRow(
            f"{path}, line {number}",
            folder,
            headings,
            {name: row[found[0]] for name, found in places.items()},
            {header[at]: row[at] for at in others},
            *span,
        )
        for (number, row), span in zip(rows, spans, strict=True)
    ]
