"""Cutting a stream into segments of speech, at its pauses."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from emotk.arrays import Floats
from emotk.audio.vad import silero
from emotk.audio.vad.channels import ECHO_FRAMES, Talkers

SHORTEST_SECONDS, LONGEST_SECONDS = 0.25, 15
_MARGIN_SECONDS = 0.2
_LAG_FRAMES = 1
"""The detector marks both ends of speech about this late."""
_LONGEST_FRAMES = int(LONGEST_SECONDS / silero.FRAME_SECONDS)
_LOOK_BACK_FRAMES, _RISE_DB = 8, 12.0
_DIGITAL_SILENCE_DB = -115.0


@dataclass(frozen=True)
class SpeechSegment:
    talker: int
    start: float
    end: float
    samples: Floats
    """From `start` to `end`, at the source's rate."""


class _Endpointer:
    """Turns one talker's frames into (first, end) spans of speech, each once a pause follows."""

    def __init__(self, min_pause: float) -> None:
        self._pause = round(min_pause / silero.FRAME_SECONDS) - _LAG_FRAMES
        self._detector = silero.SpeechDetector()
        self._levels: list[float] = []
        """The level in dB of each frame of the span that is still open."""
        self._levels_before: deque[float] = deque(maxlen=_LOOK_BACK_FRAMES)
        self._silent_frames = 0
        self.first = 0
        """The number of the open span's first frame, or else of the next frame."""

    def add(self, frame: Floats, level: float, may_be_speech: bool) -> Iterator[tuple[int, int]]:
        probability = 0.0
        if may_be_speech:
            probability = self._detector.probability(frame)
        else:
            self._detector.skip()
        if not self._levels:
            if probability < silero.ONSET:
                self._levels_before.append(level)
                self.first += 1
                return
            self._open()
        self._levels.append(level)
        self._silent_frames = self._silent_frames + 1 if probability < silero.OFFSET else 0
        if self._silent_frames >= self._pause:
            yield from self.finish()
        elif len(self._levels) - self._silent_frames >= _LONGEST_FRAMES:
            half = _LONGEST_FRAMES // 2
            cut = half + int(np.argmin(self._levels[half:_LONGEST_FRAMES]))
            yield from self._close(cut, cut)

    def _open(self) -> None:
        """The detector can be slow to begin, so go back to where the level rose."""
        before = list(self._levels_before)
        risen = min(before, default=0.0) + _RISE_DB
        count = len(list(takewhile(lambda level: level > risen, reversed(before))))
        self._levels = before[-max(count, _LAG_FRAMES) :]
        self.first -= len(self._levels)
        self._levels_before.clear()

    def finish(self) -> Iterator[tuple[int, int]]:
        yield from self._close(len(self._levels) - self._silent_frames, len(self._levels))

    def _close(self, length: int, dropped: int) -> Iterator[tuple[int, int]]:
        start, end = self.first, self.first + length
        del self._levels[:dropped]
        self.first += dropped
        if (end - start - _LAG_FRAMES) * silero.FRAME_SECONDS >= SHORTEST_SECONDS:
            yield start, end


class _RecentAudio:
    """A buffer of the latest audio, shaped (samples, talkers), that is addressed in seconds."""

    def __init__(self, rate: int) -> None:
        self._rate, self._dropped = rate, 0
        self._blocks: deque[Floats] = deque()

    def add(self, block: Floats, needed_from: float) -> None:
        while self._blocks and self._dropped + len(self._blocks[0]) < needed_from * self._rate:
            self._dropped += len(self._blocks.popleft())
        self._blocks.append(block)

    def between(self, start: float, end: float, talker: int) -> Floats:
        first, last = (max(0, round(each * self._rate) - self._dropped) for each in (start, end))
        return np.concatenate([each[:, talker] for each in self._blocks])[first:last].copy()


def speech_segments(
    blocks: Iterable[Floats], rate: int, min_pause: float, talkers: Talkers | None = None
) -> Iterator[SpeechSegment]:
    """Give each segment as soon as the pause after it is over.

    `blocks` are shaped (samples, talkers). With no `talkers` there is one.
    """
    count = len(talkers.channels) if talkers else 1
    framer, audio = silero.Framer(rate, count), _RecentAudio(rate)
    endpointers = [_Endpointer(min_pause) for _ in range(count)]
    margin = min(_MARGIN_SECONDS, min_pause / 2)
    recent: deque[Floats] = deque(maxlen=ECHO_FRAMES)

    def segments(talker: int, spans: Iterable[tuple[int, int]]) -> Iterator[SpeechSegment]:
        for first, last in spans:
            # Times are rounded as they are printed, so a clip cut at them holds the same samples.
            start, end = (round(each * silero.FRAME_SECONDS, 2) for each in (first, last))
            if silero.is_confirmed(audio.between(start - margin, end + margin, talker), rate):
                yield SpeechSegment(talker, start, end, audio.between(start, end, talker))

    for block in blocks:
        earliest = min(each.first for each in endpointers) - _LOOK_BACK_FRAMES
        audio.add(block, needed_from=earliest * silero.FRAME_SECONDS - margin)
        frames = framer.frames(block)
        for frame, levels in zip(frames, silero.frame_levels(frames), strict=True):
            may_be_speech = levels > _DIGITAL_SILENCE_DB
            if talkers:
                recent.append(levels)
                may_be_speech &= ~talkers.is_crosstalk(np.max(recent, axis=0))
            for at, endpointer in enumerate(endpointers):
                yield from segments(at, endpointer.add(frame[at], levels[at], may_be_speech[at]))
    for at, endpointer in enumerate(endpointers):
        yield from segments(at, endpointer.finish())
