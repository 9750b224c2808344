"""The rules for times that all label formats share."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from emotk.errors import EmotkError, excerpt
from emotk.phones.intervals import Interval

MAX_SECONDS = 1e6
_PLAUSIBLE_SECONDS = (0.002, 20.0)
"""A file whose typical phone is shorter or longer counts time in another unit."""
ROUNDING = 0.0101
"""Neighbours may overlap by this many seconds: CTMs round starts and durations separately."""


def parse_time(text: str, where: str, per_second: float = 1.0) -> float:
    """Read a time, counted in units of which `per_second` make a second."""
    try:
        seconds = float(text) / per_second
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds <= MAX_SECONDS:
        raise EmotkError(
            f"{where}: {excerpt(text)} is not a time. "
            f"Times are numbers such as 12 or 0.25, from 0 to {MAX_SECONDS:,.0f} seconds."
        )
    return seconds


def check_unit(durations: Sequence[float], name: str, advice: str) -> None:
    """Refuse a file whose median phone shows that its times are in another unit."""
    if durations:
        median = np.median(durations)
        if not _PLAUSIBLE_SECONDS[0] <= median <= _PLAUSIBLE_SECONDS[1]:
            raise EmotkError(f"{name}: a typical phone would last {median:.3g} s. {advice}")


def in_order(intervals: Iterable[Interval], where: str) -> list[Interval]:
    """Sort by time, drop what has no length, and refuse overlaps that are more than rounding."""
    ordered: list[Interval] = []
    for interval in sorted(intervals):
        start, end, phone = interval
        if end < start:
            raise EmotkError(
                f"{where}: {excerpt(phone)} ends at {end:g} s, before its start at {start:g} s."
            )
        if end == start:
            continue
        if ordered and start < (last := ordered[-1]).end:
            if last.end - start > ROUNDING or start == last.start:
                raise EmotkError(
                    f"{where}: {excerpt(phone)} starts at {start:g} s, but {excerpt(last.phone)} "
                    f"lasts until {last.end:g} s. Give each stretch of time one phone, once."
                )
            ordered[-1] = Interval(last.start, start, last.phone)
        ordered.append(interval)
    return ordered
