"""What the commands that read AUDIO share: options, threads, and an account of what was lost."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

import click

from emotk.cli._command import Function, flag, progress
from emotk.errors import EmotkError, counted
from emotk.parallel import ordered_map
from emotk.tables.audio import AudioReader, Clip
from emotk.tables.datadir import Utterance

log = logging.getLogger(__name__)
Result = TypeVar("Result")


def audio_options(function: Function) -> Function:
    """Add `channel` and `skip_bad`."""
    function = flag("--skip-bad", "Go on past audio that cannot be read, and list it.")(function)
    return click.option(
        "--channel",
        type=click.IntRange(min=0),
        metavar="N",
        help="Read this channel, counted from 0.  [default: the mean of all]",
    )(function)


def map_clips(
    work: Callable[[Utterance, Clip], Result],
    utterances: Sequence[Utterance],
    *,
    channel: int | None = None,
    skip_bad: bool = False,
    threads: int = 1,
) -> Iterator[Result]:
    """Apply `work` to each utterance's audio, and give the results in order."""
    reader = AudioReader(utterances, channel)

    def attempt(utterance: Utterance) -> Result | EmotkError:
        try:
            with reader.open(utterance) as clip:
                return work(utterance, clip)
        except EmotkError as error:
            if not skip_bad:
                raise
            return error

    lost = 0
    with closing(reader), closing(ordered_map(attempt, utterances, threads)) as results:
        for result in progress(results, len(utterances)):
            if isinstance(result, EmotkError):
                lost += 1
                log.warning("skipped %s", result)
            else:
                yield result
    if lost and lost == len(utterances):
        raise EmotkError("none of the audio could be read.")
    if lost:
        log.warning("lost %d of %s", lost, counted(len(utterances), "utterance"))


@dataclass(frozen=True, slots=True)
class Heard:
    fingerprint: int
    seconds: float
    rate: int


def survey(
    utterances: Sequence[Utterance], *, skip_bad: bool = False, threads: int = 1
) -> dict[str, Heard]:
    """Decode every utterance to its end, and say what each is."""

    def listen(utterance: Utterance, clip: Clip) -> tuple[str, Heard]:
        deque(clip.blocks(clip.source_rate), maxlen=0)
        return utterance.key, Heard(clip.fingerprint, clip.seconds, clip.source_rate)

    return dict(map_clips(listen, utterances, skip_bad=skip_bad, threads=threads))
