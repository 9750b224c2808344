"""select-frames: the frames of one table at the times that another, the guide, has."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from emotk.steps.inputs import as_matrix
from emotk.steps.step import Inputs, Step
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import FEATURES, DataKind, Timing
from emotk.tables.node import Node, node_of


class SelectFrames(Step):
    kind = command = "select-frames"
    takes, gives = FEATURES, DataKind.FRAMES
    learns = False

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._timing, self._grid = (Timing(*row) for row in node.array("timings", 2, 3).tolist())

    @classmethod
    def node_for(cls, table: Table, guide: Table) -> Node:
        timings = np.array([astuple(each.frame_timing()) for each in (table, guide)])
        made_by = ", then ".join(map(str, guide.lineage.operations))
        lineage = table.lineage.then(cls.command, {"guide": made_by}, [guide.lineage])
        inputs = [node_of(table), node_of(guide)]
        return Node(cls.kind, lineage, inputs, arrays={"timings": timings})

    def _select(self, entry: Entry, guide: Entry) -> Entry:
        timing, grid, present = self._timing, self._grid, guide.frame_indices()
        offsets = entry.starts(timing) + (timing.length - grid.length) / 2 - grid.start
        nearest = np.floor(offsets / grid.shift + 0.5 + 1e-6).astype(np.int32)
        kept = present.searchsorted(nearest, "right") > present.searchsorted(nearest)
        return replace(entry, values=entry.values[kept], frames=entry.frame_indices()[kept])

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        return [self._select(*map(as_matrix, inputs)) for inputs in batch]
