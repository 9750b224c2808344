import logging
from collections.abc import Iterator
from typing import Any

import click
import numpy as np

from emotk.audio.clips import Clip
from emotk.cli._audio import audio_options, map_clips
from emotk.cli._command import command, make_settings, settings_options, threads_option
from emotk.errors import EmotkError, counted, some
from emotk.features.types import TYPES
from emotk.tables.datadir import Utterance, read_audio_list
from emotk.tables.entry import Entry, check_shape
from emotk.tables.io import write_table
from emotk.tables.lineage import Lineage, Timing

log = logging.getLogger(__name__)


def _reported(results: Iterator[tuple[Entry, int]], top_frequency: float) -> Iterator[Entry]:
    utterances = frames = 0
    narrow, empty = [], []
    for entry, source_rate in results:
        utterances, frames = utterances + 1, frames + len(np.atleast_2d(entry.values))
        if source_rate / 2 < top_frequency:
            narrow.append(f"{entry.key} ({source_rate} Hz)")
        if not len(entry.values):
            empty.append(entry.key)
        yield entry
    if narrow:
        log.warning(
            "the features reach %g Hz, but %s had too low a rate for that: %s",
            *(top_frequency, counted(len(narrow), "utterance"), some(narrow, 20)),
        )
    if empty:
        log.warning("no frames in %s: %s", counted(len(empty), "utterance"), some(empty))
    log.info("%s, %s", counted(utterances, "utterance"), counted(frames, "frame"))


@command("extract-feats --type mfcc-low --frame-length 64 --frame-shift 25 data/train feats.h5")
@click.option(
    "--type",
    "kind",
    type=click.Choice(list(TYPES)),
    default="mfcc",
    show_default=True,
    help="Neiberg's three streams; the pitch track; Sethu's prosody; voice quality; an encoder.",
)
@settings_options({name: settings for name, (settings, _) in TYPES.items()})
@audio_options
@threads_option
@click.argument("audio")
@click.argument("feats")
def main(
    kind: str,
    channel: int | None,
    skip_bad: bool,
    threads: int,
    audio: str,
    feats: str,
    **options: Any,
) -> None:
    """Compute features from AUDIO, a data directory or a wav.scp."""
    settings_class, make_front_end = TYPES[kind]
    settings = make_settings(settings_class, options, f"for --type {kind}")
    utterances = read_audio_list(audio)
    if not utterances:
        raise EmotkError(f"{audio} has no utterances.")
    front_end = make_front_end(settings)

    def extract(utterance: Utterance, clip: Clip) -> tuple[Entry, int]:
        features = front_end.extract(clip.blocks(front_end.rate))
        check_shape(features.values.shape, "its matrix of features")
        origin = utterance.speaker, clip.fingerprint
        return Entry(utterance.key, features.values, *origin, features.frames), clip.source_rate

    skip_bad = skip_bad or audio.startswith("scp,p:")
    results = map_clips(
        extract,
        utterances,
        channel=channel,
        skip_bad=skip_bad,
        threads=threads,
        forks=front_end.forks,
    )
    timing = Timing(front_end.shift, front_end.length, front_end.start) if front_end.shift else None
    made_with = {"type": kind, **settings.as_options(), **front_end.resolved}
    lineage = Lineage(timing=timing, columns=front_end.columns).then("extract-feats", made_with)
    write_table(feats, lineage, _reported(results, front_end.top_frequency))
