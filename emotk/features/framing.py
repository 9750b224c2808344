"""Frames of a signal that arrives in blocks, and the shape that every front end has."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.settings import Settings, Value, setting

_MOST_CHANNELS = 1024
FULL_SCALE = 32768.0
"""Samples are read as -1 to 1. Energies are stated on the 16-bit scale, as Kaldi's are."""


@dataclass(frozen=True)
class AudioSettings(Settings):
    """Base of every front end's settings."""

    sample_rate: int = setting(16000, "Resample all audio to this rate, Hz.", low=4000, high=96000)


def samples_in(milliseconds: float, rate: int) -> int:
    """Whole samples in a span, rounded down as Kaldi does."""
    return int(milliseconds * rate / 1000 + 1e-6)


def count_frames(samples: int, length: int, hop: int) -> int:
    return max(0, (samples - length) // hop + 1)


def frames_of(signal: Floats, length: int, hop: int) -> Floats:
    """A view of all whole frames, shaped (frames, length). They overlap: do not write to it."""
    signal = np.ascontiguousarray(signal)
    shape = (count_frames(len(signal), length, hop), length)
    # as_strided would take ten times as long, which shows on short clips.
    return np.ndarray(shape, signal.dtype, signal, 0, (hop * signal.itemsize, signal.itemsize))


def power_spectra(frames: Floats) -> Floats:
    """Of rows of any length. Only a scaled transform keeps numpy in its faster float32."""
    parts = np.fft.rfft(frames, norm="ortho").view(frames.dtype)
    np.square(parts, out=parts)
    return parts[:, 0::2] + parts[:, 1::2]


def even_blocks(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    """Recut a stream into blocks of `size` and a rest, so that rounding is the same for any cut."""
    held: list[Floats] = []
    room = size
    for block in blocks:
        while len(block) >= room:
            yield np.concatenate([*held, block[:room]])
            held, block, room = [], block[room:], size
        held.append(block)
        room -= len(block)
    if room < size:
        yield np.concatenate(held)


def spans(blocks: Iterable[Floats], length: int, hop: int, most: int) -> Iterator[Floats]:
    """Recut a stream so that each span holds up to `most` whole frames, and each frame one span."""
    rest: Floats = np.empty(0, np.float32)
    for block in blocks:
        signal = np.concatenate([rest, block]) if len(rest) else block
        total = count_frames(len(signal), length, hop)
        for first in range(0, total, most):
            last = min(first + most, total) - 1
            yield signal[first * hop : last * hop + length]
        rest = signal[total * hop :]


@dataclass(frozen=True)
class Features:
    values: Floats
    """float32, shaped (frames, dimensions), or one vector; either may be empty."""
    frames: Integers | None = None
    """The index in time of each row, where frames were dropped."""


class FrontEnd(ABC):
    """Turns one utterance into features. It keeps no state, so threads can share it."""

    rate: int
    """The rate, in Hz, at which it wants its audio."""
    top_frequency: float
    """The highest frequency, in Hz, that the features describe."""
    shift: float
    length: float
    start: float = 0.0
    """Frame i covers `length` seconds from `start + i * shift`. A vector has a shift of 0."""
    forks: bool = True
    """Whether it still works in a forked process."""
    resolved: Mapping[str, Value] = {}
    """Settings whose exact value is known only once the front end is made."""

    @abstractmethod
    def extract(self, blocks: Iterable[Floats]) -> Features:
        """Compute features from consecutive blocks of float32 mono samples, -1 to 1, at `rate`."""


def mono(samples: NDArray[Any], channel: int | None = None) -> Floats:
    """One channel or the mean of all, from (samples,) or (samples, channels), as float32."""
    samples = np.asarray(samples)
    if samples.dtype == np.int16:
        samples = samples / FULL_SCALE
    if (
        samples.dtype.kind != "f"
        or samples.ndim not in (1, 2)
        or samples.size > _MOST_CHANNELS * len(samples)
    ):
        raise EmotkError("samples must be floats or 16-bit integers, shaped (samples, channels).")
    if samples.ndim == 2 and channel is None and samples.shape[1] > 1:
        shares = np.full(samples.shape[1], 1 / samples.shape[1], samples.dtype)
        # A channel that is wired the other way round would cancel the first.
        products = samples.T @ samples
        shares[products[0] < -0.9 * np.sqrt(products[0, 0]) * np.sqrt(products.diagonal())] *= -1
        samples = samples @ shares
    return np.ascontiguousarray(
        samples[:, channel or 0] if samples.ndim == 2 else samples, np.float32
    )


def resampled(blocks: Iterable[Floats], rate: int, wanted: int) -> Iterator[Floats]:
    if rate == wanted:
        yield from blocks
        return
    import soxr

    resampler = soxr.ResampleStream(rate, wanted, 1)
    # Each block is held back, so that a short clip comes out in one piece.
    held: Floats | None = None
    for block in blocks:
        if held is not None:
            yield resampler.resample_chunk(held)
        held = block
    if held is not None:
        yield resampler.resample_chunk(held, last=True)
