"""Writing a command's table with a progress bar and a closing count."""

import logging
from collections.abc import Iterable, Iterator

from emotk.errors import counted
from emotk.parallel import progress
from emotk.tables.entry import Entry
from emotk.tables.io import write_table
from emotk.tables.lineage import Lineage

log = logging.getLogger(__name__)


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
