"""A stream of samples to a pitch track. Importing this costs numba's start-up."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from emotk.arrays import Floats
from emotk.features.framing import count_frames, spans
from emotk.features.pitch_candidates import CANDIDATES, hop_differences, pick_dips
from emotk.features.pitch_grid import HOP, RATE, even_blocks
from emotk.features.pitch_path import cheapest_path

_LOW_PASS = np.hanning(7)[1:-1].astype(np.float32)
_WINDOW = 3.0
_OCTAVE_COST = 0.03
_JUMP_COST = 0.5
_SWITCH_COST = 0.2
_VOICING = {"yin": 0.45, "amdf": 0.45}
_QUIET_DB = 25.0
_QUIET_COST = 0.04
_FADE_DB = 0.02
_SPAN = 1024


class Tracker:
    """YIN or AMDF at `RATE`, one estimate every `HOP` samples."""

    def __init__(self, method: str, *, min_pitch: float, max_pitch: float) -> None:
        self._squared = method == "yin"
        self._voicing = _VOICING[method]
        self._periods = RATE / max_pitch, RATE / min_pitch
        self._lags = math.ceil(RATE / min_pitch) + 2
        hops = max(_WINDOW, RATE / min_pitch / HOP)
        reach = math.ceil((hops - 1) / 2)
        weights = np.clip((hops + 1) / 2 - np.abs(np.arange(-reach, reach + 1)), 0, 1)
        self._weights = weights.astype(np.float32)
        self._length = len(weights) * HOP + self._lags + len(_LOW_PASS) - 1

    def track(self, blocks: Iterable[Floats], *, first: float) -> tuple[Floats, int]:
        """Give Hz (0 unvoiced) every hop from `first` seconds to the end, and the sample count."""
        samples = 0

        def padded() -> Iterator[Floats]:
            nonlocal samples
            for block in even_blocks(blocks, _SPAN * HOP):
                lead = np.full(0 if samples else self._length // 2, block[0])
                skip = 0 if samples else round(first * RATE)
                samples += len(block)
                yield np.concatenate([lead, block])[skip:]
            if samples:
                yield np.full(self._length // 2 + HOP, block[-1])

        parts = [self._candidates(span) for span in spans(padded(), self._length, HOP, _SPAN)]
        if not parts:
            return np.empty(0, np.float32), samples
        return self._decide(*map(np.concatenate, zip(*parts, strict=True))), samples

    def _candidates(self, span: Floats) -> tuple[Floats, Floats, Floats]:
        frames = count_frames(len(span), self._length, HOP)
        differences = np.empty((frames + len(self._weights) - 1, self._lags), np.float32)
        hop_differences(np.convolve(span, _LOW_PASS, "valid"), self._squared, differences)
        octaves, costs = np.empty((2, frames, CANDIDATES), np.float32)
        power = np.empty(frames, np.float32)
        pick_dips(
            differences,
            self._weights,
            self._squared,
            *self._periods,
            _OCTAVE_COST,
            octaves,
            costs,
            power,
        )
        return octaves, costs, power

    def _decide(self, octaves: Floats, costs: Floats, power: Floats) -> Floats:
        level = 10 * np.log10(power + 1e-30)
        fade = _FADE_DB * np.arange(len(level))
        voice = np.where(costs[:, 0] < self._voicing, level, -np.inf)
        past = np.maximum.accumulate(voice + fade) - fade
        future = np.maximum.accumulate((voice - fade)[::-1])[::-1] + fade
        quiet = np.maximum(np.maximum(past, future) - level - _QUIET_DB, 0)
        unvoiced = (self._voicing - _QUIET_COST * quiet).astype(np.float32)
        path = cheapest_path(octaves, costs, unvoiced, _JUMP_COST, _SWITCH_COST)
        return RATE * np.exp2(-path)
