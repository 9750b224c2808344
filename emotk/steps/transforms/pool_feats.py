"""pool-feats: one vector an utterance, of statistics of its frames."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from emotk.features.pooling import PoolSettings, statistic_names, statistics
from emotk.steps.inputs import as_matrix
from emotk.steps.step import Inputs, Step
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import FEATURES, DataKind, Lineage
from emotk.tables.node import Node, node_of


class PoolStatistics(Step):
    kind = command = "pool-feats"
    takes, gives = FEATURES, DataKind.VECTORS
    learns, prefers_processes = False, True

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._settings = node.settings(PoolSettings)

    @classmethod
    def node_for(cls, table: Table, has_gaps: bool, settings: PoolSettings) -> Node:
        """Where frames were dropped, such as the unvoiced ones, columns describe their rhythm."""
        columns = statistic_names(table.lineage.columns, has_gaps, settings)
        output = Lineage(table.lineage.operations, columns=columns, stated_kind=cls.gives)
        return Node(cls.kind, output.then(cls.command, settings.as_options()), [node_of(table)])

    def _pool(self, entry: Entry) -> Entry:
        values = statistics(as_matrix(entry).values, entry.frames, self._settings)
        return replace(entry, values=values, frames=None)

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        return [self._pool(entry) for (entry,) in batch]
