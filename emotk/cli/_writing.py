"""Making a command's table, and writing it with a progress bar and a closing count."""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from emotk.cli._command import progress
from emotk.errors import counted
from emotk.parallel import batches, ordered_map
from emotk.tables.entry import Entry
from emotk.tables.io import write_table
from emotk.tables.lineage import Lineage

log = logging.getLogger(__name__)

_BATCH_FRAMES = 16384
_FRAMES_AN_ENTRY = 100
"""An entry costs about as much as this many frames, whatever its length."""


def map_entries(
    work: Callable[[Entry], Entry], entries: Iterable[Entry], threads: int
) -> Iterator[Entry]:
    """Spread short work on each entry over the cores. It may keep nothing but its result."""
    tasks = batches(entries, lambda entry: len(entry.values) + _FRAMES_AN_ENTRY, _BATCH_FRAMES)
    done = ordered_map(lambda batch: list(map(work, batch)), tasks, threads, forks=True)
    return chain.from_iterable(done)


def write_and_count(specifier: str, lineage: Lineage, entries: Iterable[Entry]) -> None:
    count = frames = 0

    def counting() -> Iterator[Entry]:
        nonlocal count, frames
        for entry in progress(entries):
            count += 1
            frames += len(entry.values) if entry.values.ndim == 2 else 0
            yield entry

    write_table(specifier, lineage, counting())
    log.info(
        "%s%s", counted(count, "entry", "entries"), f", {counted(frames, 'frame')}" * (frames > 0)
    )
