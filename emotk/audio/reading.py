"""Reading a list of utterances on several cores, with an account of what was lost."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from typing import TypeVar

from emotk import files
from emotk.audio.augment.perturbation import Perturbation, PerturbedClip
from emotk.audio.clips import AudioReader, Clip
from emotk.audio.decode.recordings import Recordings
from emotk.data.directory import Utterance
from emotk.errors import EmotkError, counted
from emotk.parallel import batches, ordered_map, progress

log = logging.getLogger(__name__)
Result = TypeVar("Result")

_BATCH_SECONDS, _BATCHES_A_CORE = 100, 16
_BYTES_A_SECOND = 32_000


def _rough_seconds(utterance: Utterance) -> float:
    if utterance.end is not None:
        return utterance.end - utterance.start
    try:
        return os.stat(utterance.audio).st_size / _BYTES_A_SECOND  # noqa: PTH116
    except (OSError, ValueError):
        return _BATCH_SECONDS


def _note_noise_and_room(utterance: Utterance) -> None:
    if "-file=" in utterance.perturbation:
        with suppress(EmotkError):  # reading the clip reports it, with its key
            how = Perturbation.parse(utterance.perturbation)
            for path in filter(None, (how.room_file, how.noise_file)):
                files.note_input(path)


def map_clips(
    work: Callable[[Utterance, Clip], Result],
    utterances: Sequence[Utterance],
    *,
    channel: int | None = None,
    skip_bad: bool = False,
    threads: int = 1,
    forks: bool = True,
) -> Iterator[Result]:
    """Apply `work` to each utterance's audio, and give the results in order.

    An augmented copy's audio is perturbed on the way.
    `work` runs in other processes if `forks` allows it, so it must keep nothing but its result.
    """
    recordings = Recordings(utterances)
    # Even a short list is cut finely enough to keep all cores busy to its end.
    least_size = _BATCH_SECONDS * _BATCHES_A_CORE * threads / max(len(utterances), 1)

    def size(number: int) -> float:
        recordings.begin(utterances[number])
        _note_noise_and_room(utterances[number])
        return max(least_size, _rough_seconds(utterances[number]))

    def attempt(reader: AudioReader, utterance: Utterance) -> Result | EmotkError:
        try:
            with reader.open(utterance) as clip:
                if utterance.perturbation:
                    clip = PerturbedClip(clip, Perturbation.parse(utterance.perturbation))
                return work(utterance, clip)
        except EmotkError as error:
            return error

    def attempt_batch(numbers: list[int]) -> list[Result | EmotkError]:
        with closing(AudioReader(recordings, channel)) as reader:
            return [attempt(reader, utterances[number]) for number in numbers]

    lost = 0
    tasks = batches(range(len(utterances)), size, _BATCH_SECONDS)
    done = ordered_map(attempt_batch, tasks, min(threads, len(utterances)) or 1, forks=forks)
    with closing(recordings), closing(done):
        results = progress(chain.from_iterable(done), len(utterances))
        for utterance, result in zip(utterances, results, strict=True):
            recordings.finish(utterance)
            if not isinstance(result, EmotkError):
                yield result
            elif skip_bad:
                lost += 1
                log.warning("skipped %s", result)
            else:
                raise result
    if lost and lost == len(utterances):
        raise EmotkError("none of the audio could be read.")
    if lost:
        log.warning("lost %d of %s", lost, counted(len(utterances), "utterance"))
