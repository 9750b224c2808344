"""Pitch front ends: the raw track, and the features of Neiberg et al. (2006), section 3.3."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.features.front_end import AudioSettings, Features, FrontEnd
from emotk.features.pitch_grid import RATE, at_shift
from emotk.settings import setting, typed

_DELTA_REACH = 2


@dataclass(frozen=True)
class TrackSettings(AudioSettings):
    """The settings shared by all front ends that track pitch."""

    min_pitch: float = setting(60.0, "Lowest pitch to look for, Hz.", low=30, high=1000)
    # 2,000 Hz is the Nyquist frequency of the lowest sample rate.
    max_pitch: float = setting(1000.0, "Highest pitch to look for, Hz.", low=60, high=2000)
    frame_shift: float = setting(10.0, "Time between frames, ms.", low=1, high=1000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_pitch >= self.max_pitch:
            raise EmotkError(
                f"--min-pitch is {typed(self.min_pitch)}, but must be under --max-pitch, "
                f"{typed(self.max_pitch)}. Try --min-pitch {typed(self.max_pitch / 2)}."
            )


@dataclass(frozen=True)
class F0Settings(TrackSettings):
    tracker: str = setting(
        "amdf",
        "Pitch tracker. yin: squared differences. amdf: average magnitude difference function.",
        choices=("yin", "amdf"),
    )


class F0(FrontEnd):
    """One column: the pitch in Hz at the middle of each frame, or 0 where it is unvoiced."""

    columns: tuple[str, ...] = ("f0",)

    def __init__(self, settings: F0Settings) -> None:
        from emotk.features.pitch_tracker import Tracker

        self.rate, self.resolved = RATE, {"sample-rate": RATE}
        self.top_frequency = settings.max_pitch
        self.shift = self.length = settings.frame_shift / 1000
        self._shift_ms = settings.frame_shift
        self._tracker = Tracker(
            settings.tracker, min_pitch=settings.min_pitch, max_pitch=settings.max_pitch
        )

    def extract(self, blocks: Iterable[Floats]) -> Features:
        hertz, samples = self._tracker.track(blocks, first=self.length / 2)
        count = int(samples / (self.shift * self.rate) + 1e-6)
        return Features(at_shift(hertz, self._shift_ms, count)[:, None])


class Pitch(F0):
    """Voiced frames only: natural log of the pitch less its utterance mean, and its delta."""

    columns = ("log-f0", "delta-log-f0")

    def extract(self, blocks: Iterable[Floats]) -> Features:
        hertz = super().extract(blocks).values[:, 0]
        voiced = np.flatnonzero(hertz)
        values = np.empty((len(voiced), 2), np.float32)
        if len(voiced):
            log_pitch = np.log(hertz[voiced])
            values[:, 0] = log_pitch - log_pitch.mean(dtype=np.float64)
            values[:, 1] = deltas_within_runs(log_pitch, voiced)
        return Features(values, voiced)


def deltas_within_runs(values: Floats, frames: Integers) -> Floats:
    """Deltas within each run of consecutive `frames`, whose edge values are repeated."""
    from emotk.kernels.cepstra import fill_deltas

    gap = np.diff(frames) > 1
    before = _DELTA_REACH * np.concatenate([[True], gap])
    after = _DELTA_REACH * np.concatenate([gap, [True]])
    copies = before + 1 + after
    padded = np.empty((copies.sum(), 2), np.float32)
    padded[:, 0] = np.repeat(values, copies)
    fill_deltas(padded, 1)
    return padded[np.cumsum(copies) - after - 1, 1]
