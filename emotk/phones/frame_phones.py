"""Joining the frames of a table to the phones of a CTM, by time."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from emotk.errors import EmotkError, counted, some
from emotk.phones.formats.ctm import read_ctm
from emotk.phones.intervals import phones_of_frames
from emotk.tables.entry import Entry, Table

log = logging.getLogger(__name__)
Phones = NDArray[np.str_]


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
