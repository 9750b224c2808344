"""Phones in time, and the phone of each frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.phones.sets import is_silence


class Interval(NamedTuple):
    """A phone that lasts from `start` to `end` seconds."""

    start: float
    end: float
    phone: str


@dataclass(frozen=True)
class Alignment:
    intervals: list[Interval]
    forced: bool = False
    failure: str = ""
    """Why the transcript was not used."""
    unknown_words: Sequence[str] = ()


def _microseconds(seconds: Floats | Sequence[float]) -> Integers:
    """Whole numbers, so that rounding errors cannot decide ties."""
    return np.rint(np.asarray(seconds, np.float64) * 1e6).astype(np.int64)


def phones_of_frames(intervals: Sequence[Interval], starts: Floats, length: float) -> list[str]:
    """The phone that covers most of each frame, or "" where silence does.

    Frames begin at `starts` and last `length` seconds. Intervals are in order and do not overlap.
    Repeats of a phone add up, and so do silence and uncovered time. A tie goes to a phone rather
    than to silence, and to the earlier of two phones.
    """
    speech = [each for each in intervals if not is_silence(each.phone)]
    if not speech:
        return [""] * len(starts)
    begin_times, end_times, phones = zip(*speech, strict=True)
    begins, ends = _microseconds(begin_times), _microseconds(end_times)
    names, codes = np.unique(phones, return_inverse=True)
    width = round(length * 1e6)
    frame_starts = _microseconds(starts)

    # One pair for each frame and each interval that reaches into it.
    first = np.searchsorted(ends, frame_starts, side="right")
    counts = np.maximum(np.searchsorted(begins, frame_starts + width) - first, 0)
    frame = np.repeat(np.arange(len(frame_starts)), counts)
    interval = np.arange(len(frame)) + (first - (np.cumsum(counts) - counts))[frame]
    overlap = np.minimum(ends[interval], frame_starts[frame] + width)
    overlap -= np.maximum(begins[interval], frame_starts[frame])

    _, same_phone = np.unique(frame * len(names) + codes[interval], return_inverse=True)
    cover = np.bincount(same_phone, overlap)[same_phone].astype(np.float64)
    most = width - np.bincount(frame, overlap, len(frame_starts)).astype(np.float64)
    np.maximum.at(most, frame, cover)
    winners = np.flatnonzero(cover == most[frame])
    earliest = winners[np.diff(frame[winners], prepend=-1) > 0]

    result = np.full(len(frame_starts), "", dtype=object)
    result[frame[earliest]] = names.astype(object)[codes[interval[earliest]]]
    return list(result)
