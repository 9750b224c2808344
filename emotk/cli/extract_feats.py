import logging
import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

import click
import numpy as np

from emotk.audio.clips import Clip
from emotk.audio.reading import map_clips
from emotk.audio.replay import Recorder, at_rates
from emotk.cli._command import (
    Function,
    audio_options,
    command,
    make_settings,
    settings_options,
    threads_option,
)
from emotk.data.directory import Utterance, read_audio_list
from emotk.errors import EmotkError, counted, some
from emotk.features.front_end import FrontEnd
from emotk.features.types import TYPES, make_front_end
from emotk.tables.entry import Entry, check_shape
from emotk.tables.io import write_table
from emotk.tables.lineage import Lineage, Timing

log = logging.getLogger(__name__)

Extracted = tuple[Entry, int]
"""With the sample rate of its recording."""


def _stream_options(function: Function) -> Function:
    function = settings_options({name: settings for name, (settings, _) in TYPES.items()})(function)
    return click.option(
        "--type",
        "kind",
        type=click.Choice(list(TYPES)),
        default="mfcc",
        show_default=True,
        help="Neiberg's three streams; a pitch track; Sethu's prosody; voice quality; intonation; "
        "an encoder.",
    )(function)


@dataclass(frozen=True)
class _Stream:
    front_end: FrontEnd
    lineage: Lineage

    @staticmethod
    def of(kind: str, **options: Any) -> "_Stream":
        settings = make_settings(TYPES[kind][0], options, f"for --type {kind}")
        made = make_front_end(kind, settings)
        timing = Timing(made.shift, made.length, made.start) if made.shift else None
        made_with = {"type": kind, **settings.as_options(), **made.resolved}
        lineage = Lineage(timing=timing, columns=made.columns).then("extract-feats", made_with)
        return _Stream(made, lineage)

    @staticmethod
    def parse(options: str) -> "_Stream":
        parser = command("")(_stream_options(lambda: None))
        try:
            return _Stream.of(**parser.make_context("extract-feats", shlex.split(options)).params)
        except (click.UsageError, ValueError) as error:
            raise EmotkError(f"--also {options!r} must hold a type and settings: {error}") from None

    def reported(self, results: Iterable[Extracted]) -> Iterator[Entry]:
        utterances = frames = 0
        narrow, empty, top = [], [], self.front_end.top_frequency
        for entry, source_rate in results:
            utterances, frames = utterances + 1, frames + len(np.atleast_2d(entry.values))
            if source_rate / 2 < top:
                narrow.append(f"{entry.key} ({source_rate} Hz)")
            if not len(entry.values):
                empty.append(entry.key)
            yield entry
        if narrow:
            log.warning(
                "the features reach %g Hz, but %s had too low a rate for that: %s",
                *(top, counted(len(narrow), "utterance"), some(narrow, 20)),
            )
        if empty:
            log.warning("no frames in %s: %s", counted(len(empty), "utterance"), some(empty))
        log.info("%s, %s", counted(utterances, "utterance"), counted(frames, "frame"))


def _write(targets: dict[str, _Stream], results: Iterable[list[Extracted]]) -> None:
    """The first table is written as the audio is read, while the others wait their turn."""
    with ExitStack() as stack:
        waiting = [stack.enter_context(closing(Recorder[Extracted]())) for _ in list(targets)[1:]]

        def first_stream() -> Iterator[Extracted]:
            for first, *others in results:
                for recorder, other in zip(waiting, others, strict=True):
                    recorder.add(other)
                yield first

        sources: list[Iterable[Extracted]] = [first_stream(), *waiting]
        for (target, stream), source in zip(targets.items(), sources, strict=True):
            write_table(target, stream.lineage, stream.reported(source))


@command(
    "extract-feats --type mfcc-low --frame-length 64 --frame-shift 25 data/train feats.h5\n"
    "extract-feats --also '--type voice' voice.h5 data/train mfcc.h5"
)
@_stream_options
@click.option(
    "--also",
    nargs=2,
    multiple=True,
    metavar="'OPTIONS' FEATS",
    help="Write a further stream, with its own --type and settings, from the same pass over the "
    "audio. May be repeated.",
)
@audio_options
@threads_option
@click.argument("audio")
@click.argument("feats")
def main(
    also: tuple[tuple[str, str], ...],
    channel: int | None,
    skip_bad: bool,
    threads: int,
    audio: str,
    feats: str,
    **options: Any,
) -> None:
    """Compute features from AUDIO, a data directory or a wav.scp."""
    utterances = read_audio_list(audio)
    if not utterances:
        raise EmotkError(f"{audio} has no utterances.")
    targets = {feats: _Stream.of(**options)} | {name: _Stream.parse(text) for text, name in also}
    if len(targets) <= len(also):
        raise EmotkError("two streams would be written to one table. Give each its own name.")
    front_ends = [each.front_end for each in targets.values()]

    def extract(utterance: Utterance, clip: Clip) -> list[Extracted]:
        results = []
        passes = at_rates(clip, [each.rate for each in front_ends])
        for front_end, blocks in zip(front_ends, passes, strict=True):
            features = front_end.extract(blocks)
            check_shape(features.values.shape, "its matrix of features")
            origin = utterance.key, features.values, utterance.speaker, clip.fingerprint
            results.append((Entry(*origin, features.frames), clip.source_rate))
        return results

    results = map_clips(
        extract,
        utterances,
        channel=channel,
        skip_bad=skip_bad or audio.startswith("scp,p:"),
        threads=threads,
        forks=all(each.forks for each in front_ends),
    )
    _write(targets, results)
