"""Mel-frequency cepstra as in Neiberg et al. 2006, sections 3.1 and 3.2.

Up to the DCT this is Kaldi's computation: DC removal, pre-emphasis, a Hamming window, the power
spectrum, and the log energies of triangular filters that are evenly spaced on the mel scale.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from emotk.arrays import Booleans, Floats
from emotk.errors import EmotkError
from emotk.features.activity import DIGITAL_SILENCE_DB, energy_vad
from emotk.features.framing import joined, samples_in, spans
from emotk.features.front_end import AudioSettings, Features, FrontEnd
from emotk.features.samples import FULL_SCALE
from emotk.features.spectra import FilterBank, orthonormal_dct
from emotk.settings import setting

_MAX_FFT_SIZE = 2**16
_SPAN_FRAMES = 512


@dataclass(frozen=True)
class MfccSettings(AudioSettings):
    frame_length: float = setting(25.6, "Window length, ms.", low=1, high=500)
    frame_shift: float = setting(10.0, "Step between frames, ms.", low=1, high=500)
    low_freq: float = setting(300.0, "Lower edge of the filter bank, Hz.", low=0)
    high_freq: float = setting(
        0.0, "Upper edge, Hz; 0 means 3400 at 8 kHz, else 8000 or Nyquist if lower.", low=0
    )
    num_filters: int = setting(0, "Mel filters; 0 means 24 at 8 kHz, else 26.", low=0, high=256)
    num_ceps: int = setting(12, "Cepstral coefficients c1 to cN. c0 is added after them.", low=1)
    preemphasis: float = setting(0.97, "Pre-emphasis coefficient.", low=0, high=1)
    rasta: bool = setting(True, "RASTA-filter the cepstra (never c0).")
    rasta_pole: float = setting(0.94, "Pole of the RASTA filter.", low=0, high=0.999)
    delta_order: int = setting(
        2, "0: static only. 1: add deltas. 2: add delta-deltas too.", low=0, high=2
    )
    speech_only: bool = setting(
        False,
        "Drop non-speech frames by energy VAD, and subtract c0's maximum, so that gain does "
        "not matter.",
    )
    dynamic_range: float = setting(
        0.0,
        "Add an energy floor this many dB under the loudest frame, to mask faint noise; 0: none.",
        low=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        nyquist = self.sample_rate / 2
        is_telephone = self.sample_rate <= 8000
        # A default of 0 is resolved here, so that lineage records the value that was used.
        if not self.high_freq:
            top = 0.85 * nyquist if is_telephone else min(8000.0, nyquist)
            object.__setattr__(self, "high_freq", top)
        if not self.num_filters:
            object.__setattr__(self, "num_filters", 24 if is_telephone else 26)
        if self.high_freq > nyquist:
            raise EmotkError(
                f"--high-freq {self.high_freq:g} is over the Nyquist frequency of "
                f"--sample-rate {self.sample_rate}. Use at most {nyquist:g}."
            )
        if self.low_freq >= self.high_freq:
            raise EmotkError(
                f"--low-freq {self.low_freq:g} must be under --high-freq {self.high_freq:g}."
            )
        if self.num_ceps >= self.num_filters:
            raise EmotkError(
                f"--num-ceps {self.num_ceps} needs more than {self.num_filters} filters. "
                f"Use at most {self.num_filters - 1}, or raise --num-filters."
            )
        if self.frame_shift > self.frame_length:
            raise EmotkError(
                f"--frame-shift {self.frame_shift:g} would skip audio between frames. "
                f"Use a --frame-length of at least {self.frame_shift:g}."
            )


@dataclass(frozen=True)
class MfccLowSettings(MfccSettings):
    low_freq: float = setting(20.0, "", low=0)
    high_freq: float = setting(300.0, "", low=0)


def _mel(hertz: Any) -> Any:
    return 1127 * np.log1p(hertz / 700)


def mel_filters(settings: MfccSettings, frame_samples: int) -> Floats:
    """Triangles shaped (bins, filters), for the smallest FFT that leaves none of them empty."""
    edges = np.linspace(_mel(settings.low_freq), _mel(settings.high_freq), settings.num_filters + 2)
    size = 2 ** math.ceil(math.log2(frame_samples))
    while size <= _MAX_FFT_SIZE:
        bins = _mel(np.fft.rfftfreq(size, 1 / settings.sample_rate))
        filters = 1 - np.abs(bins[:, None] - edges[1:-1]) / (edges[1] - edges[0])
        filters[filters < 1e-6] = 0
        if filters.any(axis=0).all():
            return filters
        size *= 2
    raise EmotkError(
        f"{settings.num_filters} filters do not fit between {settings.low_freq:g} and "
        f"{settings.high_freq:g} Hz. Widen the band, or lower --num-filters."
    )


class Mfcc(FrontEnd):
    """Rows are c1..cN and c0, then their deltas, then their delta-deltas."""

    def __init__(self, settings: MfccSettings) -> None:
        from emotk.kernels import cepstra as cepstra_kernels

        self._kernels, self.settings = cepstra_kernels, settings
        self.rate = settings.sample_rate
        self.top_frequency = settings.high_freq
        self._length = samples_in(settings.frame_length, self.rate)
        self._hop = samples_in(settings.frame_shift, self.rate)
        self.length, self.shift = self._length / self.rate, self._hop / self.rate
        c0_last = np.roll(np.arange(settings.num_ceps + 1), -1)
        static = [f"c{order}" for order in c0_last]
        orders = range(settings.delta_order + 1)
        self.columns = tuple("delta-" * order + name for order in orders for name in static)

        filters = mel_filters(settings, self._length)
        window = np.hamming(self._length) * FULL_SCALE
        self._bank = FilterBank(filters, window, self._hop, settings.preemphasis)
        self._dct = orthonormal_dct(settings.num_filters, c0_last).astype(np.float32)

    def _cepstra(self, blocks: Iterable[Floats]) -> tuple[Floats, Booleans]:
        """Static cepstra shaped (frames, num_ceps + 1), and which frames are digital silence."""
        pieces = spans(blocks, self._length, self._hop, _SPAN_FRAMES)
        parts: Iterable[Floats] = map(self._bank.energies, pieces)
        floor, is_silent = 0.0, np.empty(0, bool)
        if self.settings.speech_only or self.settings.dynamic_range:
            parts = list(parts)
            means = joined(each.mean(axis=1) for each in parts)
            is_silent = means < 10 ** (DIGITAL_SILENCE_DB / 10)
            if self.settings.dynamic_range:
                floor = float(means.max(initial=0)) * 10 ** (-self.settings.dynamic_range / 10)
        cepstra = [np.log(each + floor if floor else each) @ self._dct for each in parts]
        return joined(cepstra, self._dct.shape[1]), is_silent

    def extract(self, blocks: Iterable[Floats]) -> Features:
        static, is_silent = self._cepstra(blocks)
        width = static.shape[1]
        features = np.empty((len(static), width * (self.settings.delta_order + 1)), np.float32)
        features[:, :width] = static
        if self.settings.rasta:
            self._kernels.rasta(static, np.float32(self.settings.rasta_pole), features)
        self._kernels.fill_deltas(features, width)
        if not self.settings.speech_only:
            return Features(features)
        decibels = static[:, -1] * (10 / math.log(10) / math.sqrt(self.settings.num_filters))
        decibels[is_silent] = -np.inf
        kept = np.flatnonzero(energy_vad(decibels, self.shift))
        for first in range(0, len(kept), _SPAN_FRAMES):  # in place: the clip may last hours
            rows = kept[first : first + _SPAN_FRAMES]
            features[first : first + len(rows)] = features[rows]
        features = features[: len(kept)]
        features[:, width - 1] -= static[:, -1].max(initial=-np.inf)
        return Features(features, kept)
