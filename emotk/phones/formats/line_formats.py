"""Label files with a phone on each line: HTK's, TIMIT's, Audacity's and EmoDB's."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from emotk.errors import EmotkError, excerpt
from emotk.phones.formats.times import check_unit, in_order, parse_time
from emotk.phones.intervals import Interval

NumberedLines = Iterable[tuple[int, str]]

HTK_RATE = 1e7


def parse_spans(lines: NumberedLines, name: str, per_second: float) -> list[Interval]:
    """Read `start end phone` lines. Scores and words after the phone are passed over."""
    intervals = []
    for number, line in lines:
        fields = line.split()
        if fields == ["///"]:  # HTK's alternatives follow, from the second best.
            break
        if fields[:1] in ([], ["\\"]):  # Audacity gives a band of frequencies after a backslash.
            continue
        where = f"{name}, line {number}"
        if len(fields) < 3 and not (len(fields) == 2 and line.endswith("\t")):
            raise EmotkError(f"{where}: {excerpt(line)} is not `start end phone`.")
        start, end = (parse_time(each, where, per_second) for each in fields[:2])
        phone = re.sub(r'^"(.*)"$', r"\1", "".join(fields[2:3]))
        intervals.append(Interval(start, end, phone))
    ordered = in_order(intervals, name)
    advice = "Give the unit of time with --label-format: htk (100 ns), timit (samples) or seconds."
    check_unit([each.end - each.start for each in ordered], name, advice)
    return [each for each in ordered if each.phone]


def split_mlf(lines: NumberedLines, name: str) -> Iterator[tuple[str, list[tuple[int, str]]]]:
    """The file pattern and the lines of each entry of an HTK master label file."""
    pattern: str | None = None
    held: list[tuple[int, str]] = []
    for number, line in lines:
        text = line.strip()
        if not text or text == "#!MLF!#":
            continue
        if pattern is None:
            if not (match := re.fullmatch(r'"((?:.*[/\\])?\*?[^*?"/\\]+)"', text)):
                raise EmotkError(
                    f'{name}, line {number}: {excerpt(text)} does not name one file, as "*/a.rec" '
                    "does. For `->` and `=>`, give --labels the folder itself."
                )
            pattern, held = re.sub(r"\*(?!/)", "", match[1].replace("\\", "/")), []
        elif text == ".":
            yield pattern, held
            pattern = None
        else:
            held.append((number, line))
    if pattern is not None:
        raise EmotkError(f"{name} is cut short: the entry {excerpt(pattern)} has no closing `.`.")


def parse_lablaut(lines: NumberedLines, name: str) -> list[Interval]:
    """Read EmoDB's xlabel files: a header, `#`, then `start colour phone diacritics` lines."""
    remaining = iter(lines)
    if not any(line.strip() == "#" for _, line in remaining):
        raise EmotkError(f"{name} is not a lablaut file: no `#` line ends its header.")
    marks: list[tuple[float, str]] = []
    for number, line in remaining:
        fields = line.split()
        if not fields:
            continue
        time = parse_time(fields[0], f"{name}, line {number}")
        if marks and time < marks[-1][0]:
            raise EmotkError(f"{name}, line {number}: {time:g} s is before the line above.")
        # A line with only diacritics marks a change within a phone, such as the end of voicing.
        phone = re.split(r"[-+\[]", "".join(fields[2:3]))[0]
        if phone not in ("", "hoe"):
            marks.append((time, phone))
    if marks and marks[-1][1] != ".":
        raise EmotkError(f"{name} is cut short: its last label is not `.`, which marks the end.")
    pairs = pairwise(marks)
    return in_order((Interval(start, end, phone) for (start, phone), (end, _) in pairs), name)
