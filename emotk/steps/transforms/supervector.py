"""pool-feats --ubm: one vector an utterance, of a UBM's means after MAP adaptation to it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from emotk.errors import EmotkError
from emotk.models.gmm import accumulate
from emotk.models.map_adaptation import SupervectorSettings, supervector
from emotk.steps.inputs import require_fit_to, with_width
from emotk.steps.step import Inputs, Step
from emotk.steps.ubm import digest_of_ubm, ubm_of
from emotk.tables.compatibility import difference
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import FEATURES, DataKind, Lineage
from emotk.tables.node import Node, node_of


class Supervector(Step):
    """Its training set is that of its UBM."""

    kind, command = "supervector", "pool-feats"
    takes, gives = FEATURES, DataKind.VECTORS
    prefers_processes = True

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._ubm, self._settings = ubm_of(node), node.settings(SupervectorSettings)

    @classmethod
    def node_for(cls, table: Table, ubm: Node, settings: SupervectorSettings) -> Node:
        require_fit_to(ubm, table)
        gaussians = range(len(ubm_of(ubm).weights))
        columns = tuple(f"{e}_gaussian{at}" for at in gaussians for e in table.lineage.columns)
        output = Lineage(
            ubm.lineage.operations, columns=columns, stated_kind=cls.gives, keeps_scale=True
        )
        lineage = output.then(
            cls.command, settings.as_options(), [table.lineage], digest=digest_of_ubm(ubm)
        )
        return replace(ubm, kind=cls.kind, lineage=lineage, inputs=[node_of(table)])

    def output_lineage(self, inputs: Sequence[Lineage]) -> Lineage:
        return self.node.lineage  # it was made for its one input, and names it already

    def _pool(self, entry: Entry) -> Entry:
        frames = with_width(entry, self._ubm.means.shape[1], self.node).values
        values = supervector(self._ubm, accumulate(self._ubm, frames), self._settings)
        return replace(entry, values=values, frames=None)

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        return [self._pool(entry) for (entry,) in batch]


def place_of_frames(tables: Sequence[Table], ubm: Node) -> int:
    """The place of the table that was made as the UBM's training frames were."""
    for at, table in enumerate(tables):
        if table.lineage.timing and not difference(table.lineage, ubm.inputs[0].lineage):
            return at
    raise EmotkError(f"no table has the frames of {ubm.name}. Give them, or run pool-feats --ubm.")
