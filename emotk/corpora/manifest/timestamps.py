"""Times in tables: `63.5`, `63,5`, `1:03.5`, pandas' `0 days 00:01:03.5`, or milliseconds."""

import re
from collections.abc import Iterable

from emotk.errors import EmotkError, excerpt
from emotk.tables.text.sheets import is_missing, parse_number

SAME_TIME = 0.0101
"""Seconds by which two spellings of one time may differ: one may have only two decimals."""

# ELAN writes `Begin Time - ss.msec`, in seconds.
UNIT = re.compile(
    r"[\W_]+((?P<ms>ms|msec|millis|milliseconds)|s|secs?|seconds|ss\.msec|(hh:)?mm:ss(\.ms)?)\W*$"
)
_DAYS = re.compile(r"(\d{1,4}) days?,? *(.*)")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ",."}
_SPACING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(\D|$))")


def is_in_milliseconds(heading: str) -> bool:
    unit = UNIT.search(heading.casefold())
    return bool(unit and unit["ms"])


def thousands_mark(cells: Iterable[str], in_milliseconds: bool, name: str) -> str:
    """The comma or point that groups digits in these times of one unit; empty if neither does."""
    numbers = [cell for cell in cells if ":" not in cell]
    for cell in numbers:
        marks = re.findall(r"[.,]", cell)
        if len(marks) > 1 and _GROUPED[marks[0]].match(cell):  # as in 1,234.5 or 1.234.567
            return str(marks[0])
    commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
    if in_milliseconds and commas and all(map(_GROUPED[","].fullmatch, commas)):
        return ","
    if commas and points:
        raise EmotkError(
            f"{name} has times with points and with commas, as in {commas[0]}. Use one."
        )
    if in_milliseconds and points and all(map(_GROUPED["."].fullmatch, points)):
        raise EmotkError(
            f"{name}: in a time of {points[0]} ms, the point may mark thousands or decimals. "
            "Write whole milliseconds without it."
        )
    return ""


def parse_time(
    cell: str, where: str, in_milliseconds: bool = False, thousands: str = ""
) -> float | None:
    """Seconds, or None for a cell that is empty or says so, as `NaT` does."""
    if is_missing(cell) or cell == "-1":
        return None
    if days := _DAYS.fullmatch(cell):
        return 86400 * int(days[1]) + (parse_time(days[2], where) or 0.0)
    if ":" not in cell:
        digits = _SPACING.sub("", cell.replace(thousands, ""))
        return parse_number(digits, where) / (1000 if in_milliseconds else 1)
    parts = [parse_number(part, where) for part in cell.split(":")]
    if len(parts) > 3:
        raise EmotkError(f"{where}: {excerpt(cell)} counts video frames. Use seconds.")
    return sum(part * 60.0**power for power, part in enumerate(reversed(parts)))
