"""Each speaker's distributions, for warping. They add up over shards."""

from contextlib import ExitStack
from itertools import chain

from emotk.errors import EmotkError
from emotk.features.warping import (
    Distribution,
    add_up,
    distributions_of,
    from_matrix,
    is_matrix_of_distributions,
)
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import DataKind, Lineage
from emotk.tables.spool import Extent, Spool

STATS_COMMAND = "compute-warp-stats"
_CHUNK_VALUES = 2**22


def speaker_of(entry: Entry, table: Table) -> str:
    if not entry.speaker:
        raise EmotkError(
            f"{table.name} has no speaker for {entry.key}. "
            "Give --utt2spk with real speakers, or warp --by utterance."
        )
    return entry.speaker


class WarpStats(ExitStack):
    """Speakers' frames and stored statistics, kept on disk and added up when they are asked for."""

    def __init__(self) -> None:
        super().__init__()
        self.frames, self._stored = self.enter_context(Spool()), self.enter_context(Spool())
        self._tables = 0
        self._width = 0

    def require_width(self, width: int, key: str) -> None:
        self._width = self._width or width
        if width != self._width:
            raise EmotkError(f"{key} has {width} values a frame, but the rest have {self._width}.")

    def add_frames(self, entry: Entry, speaker: str) -> Extent:
        if entry.key in self.frames.groups.get(speaker, {}):
            raise EmotkError(f"{entry.key} is in two of the inputs, and would count twice.")
        if entry.values.size:
            self.require_width(entry.values.shape[1], entry.key)
        return self.frames.add(entry.key, entry.values, speaker)

    def add_stats(self, table: Table) -> Lineage:
        """Add a table of statistics, and give the lineage of the features that it describes."""
        if table.lineage.kind != DataKind.STATISTICS:
            raise EmotkError(f"{table.name} is not from {STATS_COMMAND}, or has lost its lineage.")
        self._tables += 1
        for entry in table:
            if entry.values.size:
                if not is_matrix_of_distributions(entry.values):
                    raise EmotkError(f"{table.name} is damaged at speaker {entry.key}.")
                self.require_width(entry.values.shape[1] // 2, f"speaker {entry.key}")
            self._stored.add(str(self._tables), entry.values, entry.key)
        return Lineage(table.lineage.operations[:-1])

    def speakers(self) -> list[str]:
        return sorted(map(str, {*self.frames.groups, *self._stored.groups}))

    def of(self, speaker: str) -> list[Distribution]:
        """One distribution a dimension; none if the speaker has no frames."""
        chunks = self.frames.frames(speaker).chunks(_CHUNK_VALUES // (self._width + 1) + 1)
        stored = self._stored.groups.get(speaker, {}).values()
        matrices = (from_matrix(self._stored.read(each)) for each in stored if each.count)
        return add_up(chain(map(distributions_of, chunks), matrices))
