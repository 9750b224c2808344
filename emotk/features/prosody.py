"""The four prosodic features of Sethu et al. (2008), section 2.1."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.features.framing import even_blocks, frames_of, joined, samples_in
from emotk.features.front_end import Features, FrontEnd
from emotk.features.pitch import TrackSettings
from emotk.features.pitch_grid import RATE, at_shift
from emotk.features.samples import FULL_SCALE, resampled
from emotk.features.spectra import power_spectra
from emotk.settings import setting, typed

_LOW_BAND_TOP = 1000.0
_HIGH_BAND = (2000.0, 11000.0)
_MIN_RATE = 6000
_TINY = 1e-20
_FRAMES_A_BLOCK, _WAITING_BLOCKS = 512, 100


@dataclass(frozen=True)
class ProsodySettings(TrackSettings):
    frame_length: float = setting(40.0, "Length of a frame, ms.", low=2, high=200)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_pitch * self.frame_length < 2000:
            raise EmotkError(
                f"--min-pitch is {typed(self.min_pitch)}, but a frame of "
                f"{typed(self.frame_length)} ms must hold two periods.\n"
                f"Use --min-pitch {math.ceil(2000 / self.frame_length)} or "
                f"--frame-length {math.ceil(2000 / self.min_pitch)}."
            )
        if self.sample_rate < _MIN_RATE:
            raise EmotkError(
                f"--sample-rate is {self.sample_rate}, but the energy slope needs the band above "
                f"{typed(_HIGH_BAND[0])} Hz. Use --sample-rate {_MIN_RATE} or more."
            )


class Prosody(FrontEnd):
    """Voiced frames only: YIN pitch (Hz), log energy, zero crossings a second, log energy slope."""

    columns = ("f0", "log-energy", "zero-crossing-rate", "log-energy-slope")

    def __init__(self, settings: ProsodySettings) -> None:
        from emotk.features.pitch_tracker import Tracker

        self.rate = settings.sample_rate
        self.top_frequency = min(_HIGH_BAND[1], self.rate / 2)
        self._shift_ms = settings.frame_shift
        self._width = samples_in(settings.frame_length, self.rate)
        self._hop = settings.frame_shift * self.rate / 1000
        self.shift = settings.frame_shift / 1000
        self.length = self._width / self.rate
        bins = np.arange(self._width // 2 + 1) * self.rate / self._width
        bands = [bins <= _LOW_BAND_TOP, (bins >= _HIGH_BAND[0]) & (bins <= _HIGH_BAND[1])]
        self._bands = np.stack(bands, axis=1, dtype=np.float32)
        self._tracker = Tracker("yin", min_pitch=settings.min_pitch, max_pitch=settings.max_pitch)

    def extract(self, blocks: Iterable[Floats]) -> Features:
        measures: list[Floats] = []
        # Recent blocks are buffered until the pitch is known, to measure only their voiced frames.
        waiting: deque[tuple[Floats, Integers]] = deque()

        def passing() -> Iterator[Floats]:
            for block, frames, rows in self._frames(blocks):
                waiting.append((frames, rows))
                if len(waiting) > _WAITING_BLOCKS:
                    frames, rows = waiting.popleft()
                    measures.append(self._measure(frames[rows]))
                yield block

        track, _ = self._tracker.track(resampled(passing(), self.rate, RATE), first=self.length / 2)
        done = sum(map(len, measures))
        hertz = at_shift(track, self._shift_ms, done + sum(len(rows) for _, rows in waiting))
        measures = [joined(measures, 3)[hertz[:done] > 0]]
        for frames, rows in waiting:
            measures.append(self._measure(frames[rows[hertz[done : done + len(rows)] > 0]]))
            done += len(rows)
        voiced = np.flatnonzero(hertz)
        return Features(np.column_stack([hertz[voiced], joined(measures, 3)]), voiced)

    def _frames(self, blocks: Iterable[Floats]) -> Iterator[tuple[Floats, Floats, Integers]]:
        """Yield (block, frames at a hop of 1 sample, indices of the real frames that end in it).

        The hop need not be whole, so each frame starts at the sample nearest to its own time.
        """
        signal: Floats = np.empty(0, np.float32)
        done = read = 0
        for block in even_blocks(blocks, round(_FRAMES_A_BLOCK * min(self._hop, self._width))):
            signal = np.concatenate([signal[-self._width :], block])
            read += len(block)
            starts = np.rint(np.arange(done, read / self._hop) * self._hop).astype(np.int64)
            starts = starts[starts + self._width <= read]
            done += len(starts)
            yield block, frames_of(signal, self._width, 1), starts - (read - len(signal))

    def _measure(self, frames: Floats) -> Floats:
        """Give log energy, crossing rate and log slope of each frame. Overwrites `frames`."""
        frames -= frames.mean(axis=1, keepdims=True)
        energy = np.vecdot(frames, frames) * FULL_SCALE**2
        positive = frames > 0
        crossings = (positive[:, 1:] != positive[:, :-1]).sum(axis=1, dtype=np.int32)
        low, high = np.log(power_spectra(frames) @ self._bands + _TINY).T
        columns = [np.log(energy + _TINY), crossings * (self.rate / (self._width - 1)), low - high]
        return np.stack(columns, axis=1, dtype=np.float32)
