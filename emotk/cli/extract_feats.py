import logging
import shlex
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import click
import numpy as np

from emotk.audio.clips import Clip
from emotk.audio.reading import map_clips
from emotk.cli import _options
from emotk.cli._command import Function, command, make_settings, settings_options
from emotk.data.directory import Utterance, read_audio_list
from emotk.errors import EmotkError, counted, some
from emotk.features.types import TYPES
from emotk.steps.front_ends.extract_feats import ExtractFeats
from emotk.systems.on_audio import AudioGraph
from emotk.tables.entry import Entry
from emotk.tables.io import write_table
from emotk.tables.spool import PickleStore

log = logging.getLogger(__name__)

Extracted = tuple[Entry, int]
"""With the sample rate of its recording."""


def _stream_options(function: Function) -> Function:
    function = settings_options({name: each.settings for name, each in TYPES.items()})(function)
    return click.option(
        "--type",
        "kind",
        type=click.Choice(list(TYPES)),
        default="mfcc",
        show_default=True,
        help="The kind of features, from the list above.",
    )(function)


def _step_of(kind: str, **options: Any) -> ExtractFeats:
    return ExtractFeats.of(kind, make_settings(TYPES[kind].settings, options, f"for --type {kind}"))


def _parse_also(options: str) -> ExtractFeats:
    parser = command("")(_stream_options(lambda: None))
    try:
        return _step_of(**parser.make_context("extract-feats", shlex.split(options)).params)
    except (click.UsageError, ValueError) as error:
        raise EmotkError(f"--also {options!r} must hold a type and settings: {error}") from None


def _logged(results: Iterable[Extracted], top_frequency: float) -> Iterator[Entry]:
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


def _write(targets: dict[str, ExtractFeats], results: Iterable[list[Extracted]]) -> None:
    """The first table is written as the audio is read, while the others wait on disk."""
    with ExitStack() as stack:
        waiting = [stack.enter_context(PickleStore[Extracted]()) for _ in list(targets)[1:]]

        def first_stream() -> Iterator[Extracted]:
            for number, (first, *others) in enumerate(results):
                for store, other in zip(waiting, others, strict=True):
                    store.put(number, other)
                yield first

        sources: list[Iterable[Extracted]] = [first_stream(), *waiting]
        for (target, step), source in zip(targets.items(), sources, strict=True):
            write_table(target, step.node.lineage, _logged(source, step.top_frequency), step.node)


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
@_options.audio
@_options.threads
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
    targets = {feats: _step_of(**options)} | {name: _parse_also(text) for text, name in also}
    if len(targets) <= len(also):
        raise EmotkError("two streams would be written to one table. Give each its own name.")
    graph = AudioGraph(*(each.node for each in targets.values()), loaded=targets.values())

    def extract(utterance: Utterance, clip: Clip) -> list[Extracted]:
        features = graph.analyse(clip, graph.outputs, utterance.key, utterance.speaker)
        return [(entry, clip.source_rate) for entry in features.values()]

    results = map_clips(
        extract,
        utterances,
        channel=channel,
        skip_bad=skip_bad or audio.startswith("scp,p:"),
        threads=threads,
        forks=graph.forks,
    )
    _write(targets, results)


main.help = "\n".join(
    [f"{main.help}\n\n\b", *(f"{name:12}{each.summary}" for name, each in TYPES.items())]
)
