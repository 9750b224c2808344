"""Mel-frequency cepstra as in Neiberg et al. 2006, sections 3.1 and 3.2.

Up to the cosine transform this is Kaldi's computation: each frame loses its mean, is
pre-emphasised and Hamming-windowed, and its power spectrum is summed under triangles that are
evenly spaced in mel.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emotk.arrays import Floats, row_by_row
from emotk.errors import EmotkError
from emotk.features.framing import (
    FULL_SCALE,
    AudioSettings,
    Features,
    FrontEnd,
    deltas,
    frames_of,
    samples_in,
    spans,
)
from emotk.settings import setting

_ENERGY_FLOOR = np.finfo(np.float32).eps
_MAX_FFT_SIZE = 2**16
_SPAN_VALUES = 2**18
"""Samples transformed at once: few enough to stay in the cache."""
_NARROW_BAND_BINS = 80
_FILTERS_AT_ONCE = 8
_DELTA_BLOCK = 2**15


@dataclass(frozen=True)
class MfccSettings(AudioSettings):
    frame_length: float = setting(25.6, "Window length, ms.", low=1, high=500)
    frame_shift: float = setting(10.0, "Step between frames, ms.", low=1, high=500)
    low_freq: float = setting(300.0, "Lower edge of the filter bank, Hz.", low=0)
    high_freq: float = setting(
        0.0, "Upper edge, Hz; 0 is 3400 at 8 kHz, else 8000 or Nyquist if lower.", low=0
    )
    num_filters: int = setting(0, "Mel filters; 0 is 24 at 8 kHz, else 26.", low=0, high=256)
    num_ceps: int = setting(12, "Cepstra, not counting c0, which follows them.", low=1)
    preemphasis: float = setting(0.97, "Pre-emphasis coefficient.", low=0, high=1)
    rasta: bool = setting(True, "RASTA-filter the cepstra (never c0).")
    rasta_pole: float = setting(0.94, "Pole of the RASTA filter.", low=0, high=0.999)
    delta_order: int = setting(2, "1 adds deltas, 2 delta-deltas too.", low=0, high=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        nyquist = self.sample_rate / 2
        is_telephone = self.sample_rate <= 8000
        # Fitting the presets here puts the true values into lineage.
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
        filters: Floats = 1 - np.abs(bins[:, None] - edges[1:-1]) / (edges[1] - edges[0])
        filters[filters < 1e-6] = 0
        if filters.any(axis=0).all():
            return filters
        size *= 2
    raise EmotkError(
        f"{settings.num_filters} filters do not fit between {settings.low_freq:g} and "
        f"{settings.high_freq:g} Hz. Widen the band, or lower --num-filters."
    )


def cosine_transform(num_filters: int, num_ceps: int) -> Floats:
    """The orthonormal DCT-II, shaped (filters, cepstra), with c0 as the last column."""
    order = np.roll(np.arange(num_ceps + 1), -1)
    angles = np.pi / num_filters * np.outer(np.arange(num_filters) + 0.5, order)
    matrix: Floats = np.cos(angles) * np.sqrt(np.where(order, 2, 1) / num_filters)
    return matrix


def rasta(values: Floats, pole: float) -> Floats:
    """y[t] = pole·y[t-1] + 0.2x[t] + 0.1x[t-1] - 0.1x[t-3] - 0.2x[t-4], with y[0..3] = 0."""
    result = np.zeros(values.shape, values.dtype)
    if len(values) > 4:
        result[4:] = 0.2 * (values[4:] - values[:-4]) + 0.1 * (values[3:-1] - values[1:-3])
    # 1/(1 - pz) = (1 + pz)(1 + p²z²)(1 + p⁴z⁴)..., so the recursion takes a few whole-array steps.
    delay = 1
    while delay < len(values) and pole > 1e-6:
        result[delay:] += pole * result[:-delay]
        delay, pole = 2 * delay, pole * pole
    return result


def with_deltas(static: Floats, order: int) -> Floats:
    """Append `order` rounds of deltas, in blocks so that hours of frames need no spare copies."""
    count, width = static.shape
    result = np.empty((count, width * (order + 1)), np.float32)
    for first in range(0, count, _DELTA_BLOCK):
        rows = slice(first, first + _DELTA_BLOCK)
        margin = min(first, 2 * order)
        part = static[first - margin : rows.stop + 2 * order]
        for level in range(order + 1):
            part = deltas(part) if level else part
            result[rows, level * width : (level + 1) * width] = part[margin:][:_DELTA_BLOCK]
    return result


class Mfcc(FrontEnd):
    """Rows are c1..cN and c0, then their deltas, then their delta-deltas."""

    def __init__(self, settings: MfccSettings) -> None:
        self.settings = settings
        self.rate = settings.sample_rate
        self.top_frequency = settings.high_freq
        self._length = samples_in(settings.frame_length, self.rate)
        self._hop = samples_in(settings.frame_shift, self.rate)
        self.length, self.shift = self._length / self.rate, self._hop / self.rate

        filters = mel_filters(settings, self._length)
        self._fft_size = 2 * (len(filters) - 1)
        self._span_frames = max(32, _SPAN_VALUES // self._fft_size)
        self._window = np.zeros(self._fft_size, np.float32)
        self._window[: self._length] = np.hamming(self._length) * FULL_SCALE * self._fft_size**0.5
        self._dct = cosine_transform(settings.num_filters, settings.num_ceps).astype(np.float32)

        # The spectrum is linear in the frame. For a band as narrow as MFCC-low's, multiplying by
        # the spectra of unit impulses is quicker than a padded FFT that is then mostly unused.
        self._basis: Floats | None = None
        used = np.flatnonzero(filters.any(axis=1))
        if len(used) <= _NARROW_BAND_BINS:
            self._basis = np.concatenate([part[:, used] for part in self._impulse_spectra()])
            self._basis = np.ascontiguousarray(self._basis).view(np.float32)
            filters = filters[used]
        # One row for the real part of each bin, one for the imaginary. A few neighbouring filters
        # cover few bins, so taking them in groups skips most of the zeros.
        filters = np.repeat(filters, 2, axis=0).astype(np.float32)
        self._bands = []
        for first in range(0, settings.num_filters, _FILTERS_AT_ONCE):
            columns = slice(first, first + _FILTERS_AT_ONCE)
            support = np.flatnonzero(filters[:, columns].any(axis=1))
            rows = slice(support[0], support[-1] + 1)
            self._bands.append((rows, columns, filters[rows, columns].copy()))

    def _impulse_spectra(self) -> Iterable[NDArray[np.complex64]]:
        for first in range(0, self._length, self._span_frames):
            count = min(self._span_frames, self._length - first)
            impulses = np.eye(count, self._length, first, np.float32)
            yield self._spectra(impulses.ravel(), self._length)

    def _spectra(self, signal: Floats, hop: int) -> NDArray[np.complex64]:
        coefficient = self.settings.preemphasis
        frames = frames_of(signal, self._length, hop)
        emphasised: Floats = signal[:-1] * -coefficient
        emphasised += signal[1:]
        padded: Floats = np.empty((len(frames), self._fft_size), np.float32)
        offsets = np.einsum("ij->i", frames) * ((1 - coefficient) / self._length)
        padded[:, 0] = frames[:, 0] * (1 - coefficient) - offsets
        padded[:, self._length :] = 0
        with row_by_row():
            rest = frames_of(emphasised, self._length - 1, hop)
            np.subtract(rest, offsets[:, None], out=padded[:, 1 : self._length])
            padded *= self._window
        # With its default norm, numpy converts to float64 and takes eight times as long.
        spectra: NDArray[np.complex64] = np.fft.rfft(padded, norm="ortho").astype(
            np.complex64, copy=False
        )
        return spectra

    def _cepstra(self, signal: Floats) -> Floats:
        parts: Floats
        if self._basis is None:
            parts = self._spectra(signal, self._hop).view(np.float32)
        else:
            frames = frames_of(signal, self._length, self._hop)
            # The basis ignores an offset only to within rounding, which a quiet frame would show.
            with row_by_row():
                parts = (frames - frames[:, :1]) @ self._basis
        np.square(parts, out=parts)
        energies = np.empty((len(parts), len(self._dct)), np.float32)
        for rows, columns, weights in self._bands:
            np.matmul(parts[:, rows], weights, out=energies[:, columns])
        cepstra: Floats = np.log(np.maximum(energies, _ENERGY_FLOOR)) @ self._dct
        return cepstra

    def extract(self, blocks: Iterable[Floats]) -> Features:
        pieces = spans(blocks, self._length, self._hop, self._span_frames)
        none: Floats = np.empty((0, self._dct.shape[1]), np.float32)
        static: Floats = np.concatenate([none, *map(self._cepstra, pieces)])
        if self.settings.rasta:
            energy = static[:, -1].copy()
            static = rasta(static, self.settings.rasta_pole)
            static[:, -1] = energy
        return Features(with_deltas(static, self.settings.delta_order))
