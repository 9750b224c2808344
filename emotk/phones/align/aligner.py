"""The phones of one utterance: aligned to its transcript where that works, else recognised."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.features.framing import joined
from emotk.phones.align import forced
from emotk.phones.align.acoustics import SILENCE, AcousticModel
from emotk.phones.align.observations import HOP, RATE, observe
from emotk.phones.align.phone_loop import PhoneLoop
from emotk.phones.align.pronunciations import Gap, parse_transcript
from emotk.phones.intervals import Alignment, Interval

MAX_ALIGNED_SECONDS = 60
_MAX_TRANSCRIPT_LENGTH = 5000
_WINDOW, _MARGIN = 1000, 50
"""In frames: the window that the phone loop decodes at once, and its context on each side."""


def _windows(blocks: Iterable[Floats]) -> Iterator[tuple[Floats, slice]]:
    """Overlapping stretches of the audio, and the frames to keep of each. The last is not short."""
    held: Floats = np.empty(0, np.float32)
    lead = 0
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > (lead + 1.5 * _WINDOW) * HOP:
            yield held[: (lead + _WINDOW + _MARGIN) * HOP], slice(lead, lead + _WINDOW)
            held, lead = held[(lead + _WINDOW - _MARGIN) * HOP :], _MARGIN
    yield held, slice(lead, None)


class Aligner:
    """Has no state between utterances, so results do not depend on threads or shards."""

    def __init__(self, model: AcousticModel, dictionary: Mapping[str, str]) -> None:
        self._model = model
        self._dictionary = dictionary
        self._loop = PhoneLoop(model)

    def _intervals(self, starts: Integers, phones: Integers, frames: int) -> list[Interval]:
        times = (np.append(starts, frames) * HOP / RATE).tolist()
        return list(map(Interval, times, times[1:], (self._model.phones[each] for each in phones)))

    def _recognise(self, blocks: Iterable[Floats]) -> list[Interval]:
        parts = []
        for samples, kept in _windows(blocks):
            if observations := observe(samples, self._model):
                parts.append(self._loop.recognise(observations.features)[kept])
            else:
                parts.append(np.full(len(samples) // HOP, self._model.phones.index(SILENCE))[kept])
        phones = np.concatenate(parts)
        starts = np.flatnonzero(np.diff(phones, prepend=-1))
        return self._intervals(starts, phones[starts], len(phones))

    def align(self, blocks: Iterable[Floats], seconds: float, text: str = "") -> Alignment:
        """Label `seconds` of audio, which arrive as blocks of 16 kHz samples from -1 to 1."""
        if not text.strip():
            return Alignment(self._recognise(blocks))
        if seconds > MAX_ALIGNED_SECONDS or len(text) > _MAX_TRANSCRIPT_LENGTH:
            return Alignment(self._recognise(blocks), failure=forced.TOO_LONG)
        samples = joined(blocks)
        transcript = parse_transcript(text, self._dictionary)
        try:
            if all(isinstance(token, Gap) for token in transcript.tokens):
                raise forced.AlignmentError("the transcript has no word of the English dictionary")
            if not (observations := observe(samples, self._model)):
                raise forced.AlignmentError("the audio has no speech")
            starts, phones = forced.align(self._model, observations, transcript.tokens)
        except forced.AlignmentError as error:
            return Alignment(self._recognise([samples]), False, str(error), transcript.unknown)
        intervals = self._intervals(starts, phones, len(samples) // HOP)
        return Alignment(intervals, True, unknown_words=transcript.unknown)
