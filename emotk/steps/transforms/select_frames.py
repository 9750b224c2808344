"""select-frames: the frames of one table at the times that another, the guide, has."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from emotk.steps.inputs import as_matrix, require_features
from emotk.steps.step import Inputs, Transform
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import Timing
from emotk.tables.model_file import ModelFile
from emotk.tables.training_set import Seen

KIND = "select-frames"


def selection_step(table: Table, guide: Table) -> ModelFile:
    require_features(table)
    require_features(guide)
    timings = np.array([astuple(each.frame_timing()) for each in (table, guide)])
    made_by = ", then ".join(map(str, guide.lineage.steps))
    lineage = table.lineage.then(KIND, {"guide": made_by}, [guide.lineage])
    return ModelFile(KIND, lineage, [table.lineage, guide.lineage], Seen(), {"timings": timings})


class SelectFrames(Transform):
    prefers_processes = False

    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        self._timing, self._grid = (Timing(*row) for row in file.array("timings", 2, 3).tolist())

    def _select(self, entry: Entry, guide: Entry) -> Entry:
        timing, grid, present = self._timing, self._grid, guide.frame_indices()
        offsets = entry.starts(timing) + (timing.length - grid.length) / 2 - grid.start
        nearest = np.floor(offsets / grid.shift + 0.5 + 1e-6).astype(np.int32)
        kept = present.searchsorted(nearest, "right") > present.searchsorted(nearest)
        return replace(entry, values=entry.values[kept], frames=entry.frame_indices()[kept])

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        return [self._select(*map(as_matrix, inputs)) for inputs in batch]
