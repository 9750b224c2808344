import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cache
from threading import Lock
from typing import Any

import click
import numpy as np

from emotk.cli._command import command, keys_option, make_settings, settings_options, threads_option
from emotk.cli._warping import WarpStats, utt2spk_option, with_speakers
from emotk.cli._writing import map_entries, write_and_count
from emotk.errors import EmotkError, counted, some
from emotk.features import warping
from emotk.parallel import batches, ordered_map
from emotk.settings import Settings, setting
from emotk.tables.entry import Entry, Table
from emotk.tables.features import as_frames
from emotk.tables.io import read_table
from emotk.tables.lineage import require_fit
from emotk.tables.lists import read_keys
from emotk.tables.spool import Extent, Spool

log = logging.getLogger(__name__)
_BLOCK_FRAMES = 2**14


@dataclass(frozen=True)
class WarpSettings(Settings):
    by: str = setting(
        "speaker", "What shares one distribution.", choices=["speaker", "utterance", "window"]
    )
    window: int = setting(301, "Frames in the sliding window.", low=3, high=30001)
    min_frames: int = setting(
        1000, "A speaker with fewer frames leans on the population for the rest.", low=0
    )


def _warp_spooled(
    frames: Spool, stats: WarpStats, members: Collection[str], enough: int, threads: int
) -> None:
    """Warp each speaker's frames where they lie."""
    lock = Lock()

    @cache
    def population() -> list[warping.Distribution]:
        if not (total := warping.add_up(map(stats.of, sorted(members)))):
            raise EmotkError("the speakers of the population have no frames.")
        return total

    def warp_speaker(speaker: str) -> bool:
        extents = [each for each in frames.groups[speaker].values() if each.count]
        if not extents:
            return False
        own = stats.of(speaker)
        leans = warping.frames_in(own) < max(enough, 1)
        with lock:
            others = population() if leans else []
        warp = warping.SpeakerWarp(own, others, enough)
        blocks = (
            Extent(each.first + done, min(_BLOCK_FRAMES, each.count - done))
            for each in extents
            for done in range(0, each.count, _BLOCK_FRAMES)
        )
        for batch in batches(blocks, lambda block: block.count, _BLOCK_FRAMES):
            warped = warp(np.concatenate([frames.read(block) for block in batch]))
            for block in batch:
                frames.overwrite(block, warped[: block.count])
                warped = warped[block.count :]
        return leans

    speakers = sorted(map(str, frames.groups))
    outcomes = zip(speakers, ordered_map(warp_speaker, speakers, threads), strict=True)
    if leaning := [speaker for speaker, leans in outcomes if leans]:
        who = counted(len(leaning), "speaker")
        log.info("%s with under %d frames leaned on the population: %s", who, enough, some(leaning))


def _by_speaker(
    table: Table,
    utt2spk: str | None,
    stored: str | None,
    population: str | None,
    enough: int,
    threads: int,
) -> Iterator[Entry]:
    with WarpStats() as stats, Spool() as apart:
        frames = apart if stored else stats.frames
        if stored:
            described = stats.add_stats(read_table(stored))
            require_fit(table.lineage, table.name, described, stored, "made")
        rows = []
        for entry, speaker in with_speakers(table, utt2spk):
            if entry.values.size:
                stats.require_width(entry.values.shape[1], entry.key)
            extent = frames.add(entry.key, entry.values, speaker)
            rows.append((replace(entry, values=entry.values[:0].copy()), extent))
        known = set(stats.speakers())
        members = read_keys(population) if population else known
        if missing := members - known:
            raise EmotkError(
                f"{stored or table.name} lacks speakers of {population}: {some(missing)}."
            )
        _warp_spooled(frames, stats, members, enough, threads)
        for entry, extent in rows:
            yield replace(entry, values=frames.read(extent)) if extent.count else entry


@command(
    "warp-feats prosody.h5 warped.h5\n"
    "warp-feats --stats warp.h5 --population data/train/spk2utt prosody.h5 warped.h5"
)
@settings_options(WarpSettings)
@utt2spk_option
@click.option("--stats", metavar="TABLE", help="Take the distributions from compute-warp-stats.")
@click.option(
    "--population",
    metavar="LIST",
    help="The speakers to lean on, such as the training set's spk2utt.  [default: all]",
)
@keys_option
@threads_option
@click.argument("feats")
@click.argument("out")
def main(
    utt2spk: str | None,
    stats: str | None,
    population: str | None,
    keys: set[str] | None,
    threads: int,
    feats: str,
    out: str,
    **options: Any,
) -> None:
    """Map each dimension to a standard normal distribution, by rank.

    By speaker, all of a speaker's frames share one distribution, whatever their emotion. Warping
    by utterance or window also erases the level of pitch and energy, which carries emotion.
    """
    settings = make_settings(WarpSettings, options)
    if settings.by != "speaker" and (utt2spk or stats or population):
        raise EmotkError("--utt2spk, --stats and --population go with --by speaker.")
    if settings.by != "window" and options["window"]:
        raise EmotkError("--window goes with --by window.")
    table = read_table(feats, keys)

    if settings.by != "speaker" and table.lineage.steps and table.lineage.timing is None:
        raise EmotkError(f"{table.name} holds vectors, which --by {settings.by} would make all 0.")

    def warp_alone(entry: Entry) -> Entry:
        if settings.by == "window":
            return replace(entry, values=warping.warp_sliding(entry.values, settings.window))
        return replace(entry, values=warping.warp_whole(entry.values))

    if settings.by == "speaker":
        entries = _by_speaker(table, utt2spk, stats, population, settings.min_frames, threads)
    else:
        entries = map_entries(warp_alone, as_frames(table), threads)
    write_and_count(out, table.lineage.then("warp-feats", settings.as_options()), entries)
