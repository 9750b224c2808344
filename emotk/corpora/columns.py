"""Reading a user's table by the meaning of its columns, however they are headed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from emotk.errors import EmotkError, excerpt
from emotk.tables.lists import read_lines
from emotk.tables.sheets import parse_number, read_sheet

HEADINGS = {
    "path": "file filename filepath audio audiofile audiopath wav wavfile wavpath",
    "key": "utt uttid utteranceid turn turnid",
    "speaker": "speakerid speakername spk spkid actor actorid subject subjectid participant",
    "label": "emotion emotionlabel class category",
    "session": "sessionid meeting meetingid call callid dialogue dialogueid",
    "fold": "foldid",
    "split": "set subset partition",
    "start": "starttime begin begintime onset tmin xmin",
    "end": "endtime stop stoptime finish tmax xmax",
    "duration": "dur",
    "channel": "",
    "text": "transcript transcription sentence",
}
"""Each column's name, and the other headings that mean it."""


_TIMES = ("start", "end", "duration")
# ELAN writes `Begin Time - ss.msec`, in seconds.
_UNIT = re.compile(
    r"[\W_]+((?P<ms>ms|msec|milliseconds)|s|secs?|seconds|ss\.msec|hh:mm:ss\.ms)\W*$"
)
_LIKE_A_TIME = re.compile(r"(?<![a-z])(start|begin|end|stop|finish|onset|offset)", re.IGNORECASE)


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", _UNIT.sub("", heading.casefold()))


def _per_second(heading: str) -> int:
    unit = _UNIT.search(heading.casefold())
    return 1000 if unit and unit["ms"] else 1


@dataclass(frozen=True)
class Record:
    where: str
    cells: dict[str, str]
    others: dict[str, str]
    """The cells of the columns with no known meaning, by heading."""
    per_second: Mapping[str, int]
    """The unit of each column of times."""

    def __getitem__(self, name: str) -> str:
        if not self.cells[name]:
            raise EmotkError(f"{self.where}: the {name} is empty. Fill it in, or delete the row.")
        return self.cells[name]

    def seconds(self, name: str) -> float:
        """Read 63.5, 63,5 or 1:03.5."""
        parts = [parse_number(part, f"{self.where}, {name}") for part in self[name].split(":")]
        if len(parts) > 3:
            raise EmotkError(
                f"{self.where}: {excerpt(self[name])} counts video frames. Use seconds."
            )
        return sum(x * 60.0**power for power, x in enumerate(parts[::-1])) / self.per_second[name]


def _candidates(header: Sequence[str], name: str, chosen: Mapping[str, str]) -> list[int]:
    plain = [_plain(each) for each in header]
    wanted = [[_plain(chosen[name])]] if name in chosen else [[name], HEADINGS[name].split()]
    return next(
        filter(None, ([at for at, each in enumerate(plain) if each in w] for w in wanted)), []
    )


def read_records(
    path: Path, required: Sequence[str], chosen: Mapping[str, str] = {}
) -> list[Record]:
    """`chosen` has the headings that the user has named. A column with no values is absent."""
    needed = [*required, *chosen.keys() - {*required}]
    sheet = read_sheet(
        read_lines(path),
        str(path),
        lambda cells: (
            all(_candidates(cells, name, chosen) for name in needed)
            and (len(cells) > 1 or not re.search(r"[\t,;]", cells[0]))
        ),
        " and ".join(f"`{chosen.get(name, name)}`" for name in needed),
    )
    places = {}
    for name in HEADINGS:
        found = _candidates(sheet.header, name, chosen)
        if len(found) > 1:
            first, second = (excerpt(sheet.header[at]) for at in found[:2])
            raise EmotkError(f"{path}: both {first} and {second} could be the {name}. Rename one.")
        places.update(dict.fromkeys([name] * len(found), *found))
    rows = list(sheet.rows)
    if not rows:
        raise EmotkError(f"{path} has a header but no rows.")
    others = [at for at, each in enumerate(sheet.header) if each and at not in places.values()]
    places = {k: at for k, at in places.items() if k in needed or any(row[at] for _, row in rows)}
    if "start" not in places or "end" in places:
        places.pop("duration", None)  # it then only describes the clip
    if "start" not in places or places.keys().isdisjoint(["end", "duration"]):
        for at in others if "path" in places else ():
            if _LIKE_A_TIME.search(sheet.header[at]) and re.fullmatch(r"[\d.,:]+", rows[0][1][at]):
                raise EmotkError(
                    f"{path}: {excerpt(sheet.header[at])} seems to say where utterances lie.\n"
                    "Head such columns start, and end or duration, in seconds; or else delete it."
                )
    units = {name: _per_second(sheet.header[places[name]]) for name in _TIMES if name in places}
    times = [row[places[name]] for _, row in rows for name in units]
    if (comma := next((each for each in times if "," in each), "")) and "." in "".join(times):
        raise EmotkError(f"{path} has times with points and with commas, as in {comma}. Use one.")
    return [
        Record(
            f"{path}, line {number}",
            {name: row[at] for name, at in places.items()},
            {sheet.header[at]: row[at] for at in others},
            units,
        )
        for number, row in rows
    ]
