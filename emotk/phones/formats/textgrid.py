"""Praat's TextGrid, in its long and short text forms."""

import codecs
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from emotk import files
from emotk.errors import EmotkError, excerpt, some
from emotk.files import StrPath
from emotk.phones.formats.times import in_order, parse_time
from emotk.phones.intervals import Interval

MAX_BYTES = 50_000_000
_PHONE_TIER = re.compile(r"(phones?|phonemes?|phn|phon|segments?|mau)", re.IGNORECASE)
# Both forms are the same strings and free-standing numbers. All else is comment.
_VALUE = re.compile(r'"[^"]*(?:""[^"]*)*"|![^\n]*|(?<![^\s=])[-+.\d][^\s!"]*')


class _Values:
    def __init__(self, text: str, name: str) -> None:
        self._name = name
        self._source = text
        self._matches = (each for each in _VALUE.finditer(text) if not each[0].startswith("!"))

    def _next(self, wanted: str, pattern: str) -> str:
        match = next(self._matches, None)
        if match is None:
            raise EmotkError(f"{self._name} is cut short, or is not a TextGrid in text form.")
        if not re.fullmatch(pattern, match[0], re.DOTALL):
            line = self._source.count("\n", 0, match.start()) + 1
            raise EmotkError(
                f"{self._name}, line {line}: found {excerpt(match[0])} where a TextGrid has "
                f"{wanted}. Save it from Praat as a text file."
            )
        return match[0]

    def text(self, wanted: str = "a quoted text", pattern: str = ".*") -> str:
        return self._next(wanted, f'"(?:{pattern})"')[1:-1].replace('""', '"').strip()

    def count(self) -> int:
        return int(self._next("a count", r"\d{1,9}"))

    def time(self) -> float:
        text = self._next("a time such as 0.25", r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
        # Praat's time axis may begin before the sound does.
        return 0.0 if text.startswith("-") else parse_time(text, self._name)


def _read_text(path: StrPath) -> str:
    files.note_input(path)
    with Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise EmotkError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a TextGrid.")
    # Praat writes UTF-16 as soon as a label is not ASCII.
    is_wide = data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    try:
        return re.sub(r"\r\n?", "\n", data.decode("utf-16" if is_wide else "utf-8-sig"))
    except UnicodeError:
        raise EmotkError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None


def _interval_tiers(values: _Values) -> Iterator[tuple[str, list[Interval]]]:
    values.text('"ooTextFile"', "ooTextFile.*")
    values.text('"TextGrid"', "TextGrid")
    values.time(), values.time()
    for _ in range(values.count()):
        kind, name = values.text("the class of a tier", "IntervalTier|TextTier"), values.text()
        values.time(), values.time()
        items = range(values.count())
        if kind == "IntervalTier":
            yield name, [Interval(values.time(), values.time(), values.text()) for _ in items]
        else:
            for _ in items:
                values.time(), values.text()


def read_speaker_tiers(path: StrPath, tier: str = "") -> dict[str, list[Interval]]:
    """Read the interval tier named `tier`; by default the only one, or one named like `phones`.

    The Montreal Forced Aligner gives each speaker a tier `NAME - phones`. Those come under their
    speakers' names, and a single tier under "".
    """
    tiers = list(_interval_tiers(_Values(_read_text(path), str(path))))
    chosen = [("", each) for name, each in tiers if name == tier or (not tier and len(tiers) == 1)]
    if not chosen:
        pattern = re.compile(re.escape(tier)) if tier else _PHONE_TIER
        split = ((name.rpartition(" - "), each) for name, each in tiers)
        chosen = [(speaker, each) for (speaker, _, kind), each in split if pattern.fullmatch(kind)]
    speakers = {speaker for speaker, _ in chosen}
    if len(chosen) != 1 and (len(speakers) < max(len(chosen), 2) or "" in speakers):
        names = some(excerpt(name) for name, _ in tiers) or "none"
        raise EmotkError(f"{path} has the interval tiers {names}. Name one of them with --tier.")
    return {
        speaker if len(chosen) > 1 else "": in_order((s for s in each if s.phone), str(path))
        for speaker, each in chosen
    }


def _without_gaps(intervals: Sequence[Interval], total: float) -> list[Interval]:
    """Praat's tiers have no gaps, so those become empty intervals."""
    filled: list[Interval] = []
    reached = 0.0
    for interval in intervals:
        start, end = round(interval.start, 6), round(interval.end, 6)
        if start > reached:
            filled.append(Interval(reached, start, ""))
        if end > start:
            filled.append(Interval(start, end, interval.phone))
        reached = end
    if total > reached:
        filled.append(Interval(reached, total, ""))
    return filled


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def format_tiers(tiers: Mapping[str, Sequence[Interval]], seconds: float) -> str:
    """The long form, with an interval tier for each name."""
    ends = (each[-1].end for each in tiers.values() if each)
    total = round(max(seconds, 1e-3, *ends), 6)  # Praat refuses a TextGrid that has no length.
    lines = [
        'File type = "ooTextFile"\nObject class = "TextGrid"\n',
        f"xmin = 0\nxmax = {total}\ntiers? <exists>\nsize = {len(tiers)}\nitem []:",
    ]
    for tier_number, (name, tier) in enumerate(tiers.items(), 1):
        intervals = _without_gaps(tier, total)
        lines += [
            f"    item [{tier_number}]:",
            f'        class = "IntervalTier"\n        name = {_quoted(name)}',
            f"        xmin = 0\n        xmax = {total}",
            f"        intervals: size = {len(intervals)}",
        ]
        for number, (start, end, phone) in enumerate(intervals, 1):
            lines.append(f"        intervals [{number}]:")
            fields = (f"xmin = {start}", f"xmax = {end}", f"text = {_quoted(phone)}")
            lines += [f"            {each}" for each in fields]
    return "\n".join(lines) + "\n"
