"""Joining the frames of a table to the phones of a CTM, by time."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError, counted, some
from emotk.phones.formats.ctm import read_ctm
from emotk.phones.intervals import Interval, is_silence
from emotk.tables.entry import Entry, Table

log = logging.getLogger(__name__)
Phones = NDArray[np.str_]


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


def frames_with_phones(
    table: Table, entries: Iterable[Entry], ctm: str | None
) -> Iterator[tuple[Entry, Phones]]:
    """Give each of a table's entries without its silent frames, and the phone of each frame left.

    Without a CTM the entries are whole, and there are no phones.
    """
    if ctm is None:
        yield from ((entry, np.empty(0, np.str_)) for entry in entries)
        return
    timing = table.frame_timing()
    intervals = read_ctm(ctm)
    without, total = [], 0
    for entry in entries:
        total += 1
        if entry.key not in intervals:
            without.append(entry.key)
        own = intervals.get(entry.key, ())
        phones = np.array(phones_of_frames(own, entry.starts(timing), timing.length), np.str_)
        kept = phones != ""
        speech = replace(entry, values=entry.values[kept], frames=entry.frame_indices()[kept])
        yield speech, phones[kept]
    if len(without) == total:
        raise EmotkError(f"{ctm} has phones for none of {table.name}, such as {some(without, 2)}.")
    if without:
        log.warning(
            "%s has no phones for %s: %s", ctm, counted(len(without), "utterance"), some(without)
        )
