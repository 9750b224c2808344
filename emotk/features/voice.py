"""Pitch, energy, voice quality and spectral balance of voiced frames. None depends on the gain."""

from collections.abc import Callable, Iterable
from typing import ClassVar

import numpy as np
import xxhash

from emotk.arrays import Floats, Integers
from emotk.features.framing import even_blocks, frames_of
from emotk.features.front_end import Features, FrontEnd
from emotk.features.pitch import F0, F0Settings, TrackSettings, deltas_within_runs
from emotk.features.pitch_grid import RATE
from emotk.features.spectra import power_spectra

COLUMNS = (
    *("pitch", "energy", "harmonicity", "jitter", "shimmer", "h1-h2"),
    *("0-250", "250-500", "500-1000", "1000-2000", "2000-3400", "pitch-slope", "energy-slope"),
)
_BAND_EDGES = (0, 250, 500, 1000, 2000, 3400)
_WINDOW, _FFT_SIZE = 400, 512
_FRAMES_A_PIECE = 12_000


def _decibels(power: Floats) -> Floats:
    return 10 * np.log10(power + 1e-20)


def in_pieces(
    extract: Callable[[Floats], tuple[Floats, Integers]], blocks: Iterable[Floats], shift: float
) -> tuple[Floats, Integers]:
    """Run `extract`, which needs its audio whole, on each 12,000 frames (two minutes by default).

    It gives rows and their frame indices. The joined indices count from the start of the audio.
    """
    size = round(_FRAMES_A_PIECE * shift * RATE)
    pieces = [extract(each) for each in even_blocks(blocks, size)] or [extract(np.empty(0, "f4"))]
    frames = [number * _FRAMES_A_PIECE + own for number, (_, own) in enumerate(pieces)]
    return np.concatenate([rows for rows, _ in pieces]), np.concatenate(frames)


class Voice(FrontEnd):
    """Units: pitch, semitones over 100 Hz; energy, dB re the loudest voiced frame; each band, dB re
    its frame; harmonicity (HNR) and h1-h2, dB; jitter and shimmer, natural logs."""

    columns = COLUMNS
    _last: ClassVar[tuple[object, tuple[Floats, Integers]] | None] = None

    def __init__(self, settings: TrackSettings) -> None:
        self._settings = settings
        self._f0 = F0(F0Settings(**vars(settings), tracker="yin"))
        self.rate, self.top_frequency = RATE, _BAND_EDGES[-1]
        self.shift, self.length = self._f0.shift, self._f0.length
        self.resolved = self._f0.resolved
        self._margin = max(_WINDOW, round(3 * RATE / settings.min_pitch) + 8)
        self._window = np.hanning(_WINDOW).astype(np.float32)
        band = np.digitize(np.fft.rfftfreq(_FFT_SIZE, 1 / RATE), _BAND_EDGES)
        self._bands = (band[:, None] == np.arange(1, len(_BAND_EDGES))).astype(np.float32)

    def _measure(self, piece: Floats, voiced: Integers, hertz: Floats) -> Floats:
        from emotk.kernels.jitter_shimmer import measure_cycles

        margin = np.zeros(self._margin, np.float32)
        middles = self._margin + np.rint((voiced + 0.5) * self.shift * RATE).astype(np.int64)
        signal = np.concatenate([margin, piece - np.median(piece[::16]), margin])
        cycles = np.empty((len(voiced), 3), np.float32)
        measure_cycles(signal, middles, RATE / hertz, cycles)
        correlation = np.clip(cycles[:, 0], 0.05, 0.999)
        frames = np.zeros((len(voiced), _FFT_SIZE), np.float32)
        frames[:, :_WINDOW] = frames_of(signal, _WINDOW, 1)[middles - _WINDOW // 2] * self._window
        power = power_spectra(frames)
        bins = np.rint(hertz[:, None] * [1, 2] * _FFT_SIZE / RATE).astype(np.int64)
        harmonics = _decibels(np.take_along_axis(power, np.minimum(bins, _FFT_SIZE // 2), axis=1))
        bands = power @ self._bands
        energy = _decibels(bands.sum(axis=1))
        columns = [
            12 * np.log2(hertz / 100),
            energy,
            _decibels(correlation / (1 - correlation)),
            np.log(cycles[:, 1:] + [0.001, 0.05]),
            harmonics[:, 0] - harmonics[:, 1],
            _decibels(bands) - energy[:, None],
        ]
        return np.column_stack(columns).astype(np.float32)

    def _voiced_frames(self, piece: Floats) -> tuple[Floats, Integers]:
        """Static features and frame indices. Cached, as `Intonation` asks for the same piece."""
        key, last = (self._settings, xxhash.xxh3_128_intdigest(piece.data)), Voice._last
        if last and last[0] == key:
            return last[1]
        hertz = self._f0.extract([piece]).values[:, 0]
        voiced, measures = np.flatnonzero(hertz), np.empty((0, len(COLUMNS) - 2), np.float32)
        found = (self._measure(piece, voiced, hertz[voiced]) if len(voiced) else measures), voiced
        Voice._last = key, found
        return found

    def extract(self, blocks: Iterable[Floats]) -> Features:
        static, frames = in_pieces(self._voiced_frames, blocks, self.shift)
        if not len(frames):
            return Features(np.empty((0, len(COLUMNS)), np.float32), frames)
        static[:, 1] -= static[:, 1].max()
        slopes = [deltas_within_runs(static[:, column], frames) for column in (0, 1)]
        return Features(np.column_stack([static, *slopes]), frames)
