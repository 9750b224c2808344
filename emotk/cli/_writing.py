"""Writing a command's table with a progress bar and a closing count."""

import logging
from collections.abc import Iterator

from emotk.errors import EmotkError, counted
from emotk.parallel import progress
from emotk.steps.training import Trained
from emotk.tables.entry import Entry, Table
from emotk.tables.io import write_table

log = logging.getLogger(__name__)


def write_and_count(specifier: str, table: Table) -> None:
    count = frames = 0
    width = len(table.lineage.columns)

    def counting() -> Iterator[Entry]:
        nonlocal count, frames
        for entry in progress(table):
            if entry.values.size and entry.values.shape[-1] != (width or entry.values.shape[-1]):
                raise EmotkError(f"{entry.key} does not have the {width} columns of its lineage.")
            count += 1
            frames += len(entry.values) if entry.values.ndim == 2 else 0
            yield entry

    write_table(specifier, table.lineage, counting(), table.made_by)
    written = counted(count, "entry", "entries")
    log.info("%s", f"{written}, {counted(frames, 'frame')}" if frames else written)


def write_trained(trained: Trained, model: str, held_out_scores: str | None) -> None:
    from emotk.tables.model_file import write_model  # h5py is slow to import

    write_model(model, trained.model)
    if held_out_scores:
        write_table(held_out_scores, trained.model.lineage, trained.held_out)
