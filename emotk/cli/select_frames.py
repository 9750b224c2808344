from dataclasses import replace

import click
import numpy as np

from emotk.cli._command import command
from emotk.cli._writing import write_and_count
from emotk.errors import EmotkError
from emotk.tables.entry import Entry
from emotk.tables.features import as_frames
from emotk.tables.io import read_table


@command("select-frames prosody.h5 mfcc.h5 voiced-mfcc.h5")
@click.argument("guide")
@click.argument("feats")
@click.argument("out")
def main(guide: str, feats: str, out: str) -> None:
    """Keep the frames of FEATS at the times that GUIDE has, such as its voiced ones.

    A frame is kept if the frame of GUIDE whose middle is nearest to its own was not dropped.
    """
    guide_table = read_table(guide)
    grid = guide_table.frame_timing()
    present = {each.key: each.frame_indices().astype(np.int32) for each in as_frames(guide_table)}
    table = read_table(feats)
    timing = table.frame_timing()

    def select(entry: Entry) -> Entry:
        if entry.key not in present:
            raise EmotkError(f"{guide_table.name} has no entry for {entry.key}.")
        offsets = entry.starts(timing) + (timing.length - grid.length) / 2 - grid.start
        nearest = np.floor(offsets / grid.shift + 0.5 + 1e-6).astype(np.int32)
        own = present[entry.key]
        kept = own.searchsorted(nearest, "right") > own.searchsorted(nearest)
        return replace(entry, values=entry.values[kept], frames=entry.frame_indices()[kept])

    made_by = ", then ".join(map(str, guide_table.lineage.steps))
    lineage = table.lineage.then("select-frames", {"guide": made_by})
    write_and_count(out, lineage, map(select, as_frames(table)))
