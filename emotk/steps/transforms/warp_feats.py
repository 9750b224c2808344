"""warp-feats: each dimension mapped, by rank, to a standard normal distribution."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from emotk.errors import EmotkError, counted, some
from emotk.features import warping
from emotk.parallel import batches, ordered_map
from emotk.settings import Settings, setting
from emotk.steps.inputs import as_frames, as_matrix, require_kind
from emotk.steps.step import Inputs, Step
from emotk.steps.transforms.warp_statistics import WarpStats, speaker_of
from emotk.tables.compatibility import require_fit
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import FEATURES, DataKind
from emotk.tables.node import Node, node_of
from emotk.tables.spool import Extent, Spool

log = logging.getLogger(__name__)
_BATCH_FRAMES = 2**14


@dataclass(frozen=True)
class WarpSettings(Settings):
    by: str = setting(
        "speaker",
        "Whose frames make one distribution: a speaker's, an utterance's, or a sliding window's.",
        choices=["speaker", "utterance", "window"],
    )
    window: int = setting(301, "Frames in the sliding window.", low=3, high=30001)
    min_frames: int = setting(
        1000,
        "A speaker with fewer frames is interpolated with the population's distribution.",
        low=0,
    )


class Warp(Step):
    """Like a speaker's own distribution, the population's is enrolment, and so marks no leak."""

    kind = command = "warp-feats"
    takes, gives = FEATURES, DataKind.FRAMES
    learns, prefers_processes = False, True

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self._settings = node.settings(WarpSettings)
        self.needs_speakers = self._settings.by == "speaker"
        self._population: list[warping.Distribution] = []
        if node.arrays:
            if not warping.is_matrix_of_distributions(
                matrix := node.array("population", None, None)
            ):
                raise node.damaged()
            self._population = warping.from_matrix(matrix)

    @classmethod
    def node_for(
        cls, table: Table, settings: WarpSettings, population: Sequence[warping.Distribution] = ()
    ) -> Node:
        require_kind(table, cls.takes)
        if settings.by != "speaker" and table.lineage.operations and table.lineage.timing is None:
            raise EmotkError(
                f"{table.name} holds vectors, which --by {settings.by} would make all 0."
            )
        arrays = {"population": warping.to_matrix(population)} if population else {}
        lineage = table.lineage.then(cls.command, settings.as_options())
        return Node(cls.kind, lineage, [node_of(table)], arrays=arrays)

    def norm_of(self, own: Sequence[warping.Distribution]) -> warping.SpeakerWarp:
        return warping.SpeakerWarp(own, self._population, self._settings.min_frames)

    def enrol(self, utterances: Iterable[Inputs]) -> warping.SpeakerWarp:
        frames = (as_matrix(entry).values for (entry,) in utterances if entry.values.size)
        parts = map(np.concatenate, batches(frames, len, 16 * _BATCH_FRAMES))
        return self.norm_of(warping.add_up(map(warping.distributions_of, parts)))

    def _warp_alone(self, entry: Entry) -> Entry:
        if self._settings.by == "window":
            return replace(entry, values=warping.warp_sliding(entry.values, self._settings.window))
        return replace(entry, values=warping.warp_whole(entry.values))

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        entries = [as_matrix(entry) for (entry,) in batch]
        if not self.needs_speakers:
            return [self._warp_alone(entry) for entry in entries]
        if not (frames := [entry.values for entry in entries if entry.values.size]):
            return entries
        # One call for the whole batch costs far less than one an utterance.
        warped = iter(np.split(norm(np.concatenate(frames)), np.cumsum(list(map(len, frames)))))
        return [replace(e, values=next(warped)) if e.values.size else e for e in entries]


@contextmanager
def warped_by_speaker(
    table: Table,
    settings: WarpSettings,
    stored: Table | None,
    members: Collection[str] | None,
    threads: int,
) -> Iterator[Table]:
    """Warp by the distributions in `stored`, or else by the table's own.

    The population is the speakers in `members`, or all of them.
    """
    with WarpStats() as stats, Spool() as apart:
        spool = apart if stored else stats.frames
        if stored:
            require_fit(table.lineage, table.name, stats.add_stats(stored), stored.name, "made")
        spooled: dict[str, tuple[Entry, Extent]] = {}
        for entry in as_frames(table):
            if entry.values.size:
                stats.require_width(entry.values.shape[1], entry.key)
            extent = spool.add(entry.key, entry.values, speaker_of(entry, table))
            spooled[entry.key] = replace(entry, values=entry.values[:0].copy()), extent
        known = stats.speakers()
        if missing := set(members or ()) - set(known):
            name = (stored or table).name
            raise EmotkError(f"{name} lacks speakers of the population: {some(missing)}.")
        population = warping.add_up(ordered_map(stats.of, sorted(members or known), threads))
        if not population:
            raise EmotkError("the speakers of the population have no frames.")
        warp = Warp(Warp.node_for(table, settings, population))

        def read(key: str) -> Entry:
            entry, extent = spooled[key]
            return replace(entry, values=spool.read(extent)) if extent.count else entry

        def warp_in_place(speaker: str) -> bool:
            """Says whether the population's distribution was mixed in."""
            own = stats.of(speaker)
            norm, entries = warp.norm_of(own), map(read, spool.groups[speaker])
            for batch in batches(entries, lambda entry: len(entry.values), _BATCH_FRAMES):
                for each in warp.run([[entry] for entry in batch], norm):
                    if each.values.size:
                        spool.overwrite(spooled[each.key][1], each.values)
            return warping.frames_in(own) < settings.min_frames

        speakers = sorted(map(str, spool.groups))
        outcomes = zip(speakers, ordered_map(warp_in_place, speakers, threads), strict=True)
        if sparse := [speaker for speaker, is_sparse in outcomes if is_sparse]:
            log.info(
                "%s with under %d frames backed off to the population: %s",
                *(counted(len(sparse), "speaker"), settings.min_frames, some(sparse)),
            )
        yield Table(table.name, warp.node.lineage, map(read, spooled), warp.node)
