"""Cutting a stream into pieces of speech, at its pauses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats
from emotk.features.activity import DIGITAL_SILENCE_DB
from emotk.features.framing import even_blocks, frames_of
from emotk.features.samples import FULL_SCALE
from emotk.settings import Settings, setting

LONGEST_SECONDS = 15
_FRAMES_A_SECOND, _FRAMES_A_STEP = 100, 5
_CONTEXT_SECONDS, _MARGIN_SECONDS, _LEAST_SECONDS = 10, 0.2, 0.1
_LEAST_RISE_DB, _MOST_RISE_DB, _RANGE_DB = 5.0, 10.0, 50.0


@dataclass(frozen=True)
class PieceSettings(Settings):
    min_pause: float = setting(0.35, "A pause of this many seconds ends a piece.", low=0.1, high=5)


@dataclass(frozen=True)
class Piece:
    start: float
    end: float
    samples: Floats
    """With a margin on each side."""


def _threshold(levels: Floats) -> float:
    """A little over the background of the last seconds, and not far under their peak."""
    sound = levels[levels > DIGITAL_SILENCE_DB]
    if not len(sound):
        return np.inf
    peak, background = (
        float(sound.max()),
        float(np.partition(sound, len(sound) // 20)[len(sound) // 20]),
    )
    rise = min(_MOST_RISE_DB, max(_LEAST_RISE_DB, 0.25 * (peak - background)))
    return max(peak - _RANGE_DB, background + rise)


class _Cutter:
    """Holds the frames since the last cut, and judges them anew as the background becomes known."""

    def __init__(self, rate: int, settings: PieceSettings) -> None:
        self.hop, self._rate = rate // _FRAMES_A_SECOND, rate
        self._pause = round(settings.min_pause * _FRAMES_A_SECOND)
        self._margin = min(round(_MARGIN_SECONDS * _FRAMES_A_SECOND), self._pause // 2)
        self._history: Floats = np.empty(0, np.float32)
        self._levels: Floats = np.empty(0, np.float32)
        self._blocks: list[Floats] = []
        self._dropped = 0

    def add(self, block: Floats) -> None:
        # Differences leave out an offset, and most of any rumble.
        frames = frames_of(np.diff(block, prepend=block[:1]), self.hop, self.hop)
        levels = 10 * np.log10(
            np.einsum("ij,ij->i", frames, frames) * (FULL_SCALE**2 / self.hop) + 1e-9
        )
        self._history = np.concatenate(
            [self._history[-_CONTEXT_SECONDS * _FRAMES_A_SECOND :], levels]
        )
        self._levels = np.concatenate([self._levels, levels])
        self._blocks.append(block)

    def _drop(self, count: int) -> Floats:
        """Give all the samples held, and forget the first `count` frames."""
        samples = np.concatenate(self._blocks)
        self._blocks, self._levels = [samples[count * self.hop :]], self._levels[count:]
        self._dropped += count
        return samples

    def cut(self, is_last: bool) -> Iterator[Piece]:
        threshold, longest = _threshold(self._history), LONGEST_SECONDS * _FRAMES_A_SECOND
        while len(loud := np.flatnonzero(self._levels > threshold)):
            following = np.append(loud[1:], np.inf if is_last else len(self._levels))
            ends = loud[following - loud > self._pause] + 1
            first, margin = int(loud[0]), self._margin
            if len(ends) and ends[0] - first <= longest:
                end = int(ends[0])
            elif len(self._levels) - first > longest:
                late = first + longest // 2
                end, margin = late + int(self._levels[late : first + longest].argmin()), 0
            else:
                return
            start, stop = (self.hop * (self._dropped + at) / self._rate for at in (first, end))
            samples = self._drop(min(end + margin, len(self._levels)))
            if stop - start >= _LEAST_SECONDS:
                yield Piece(
                    start,
                    stop,
                    samples[max(0, first - self._margin) * self.hop : (end + margin) * self.hop],
                )
        if len(self._levels) > 4 * _FRAMES_A_SECOND:
            self._drop(len(self._levels) - 2 * _FRAMES_A_SECOND)


def pieces_of(blocks: Iterable[Floats], rate: int, settings: PieceSettings) -> Iterator[Piece]:
    """Give each piece as soon as the pause after it is over. None is longer than 15 s."""
    cutter = _Cutter(rate, settings)
    for block in even_blocks(blocks, _FRAMES_A_STEP * cutter.hop):
        cutter.add(block)
        yield from cutter.cut(is_last=False)
    yield from cutter.cut(is_last=True)
