"""Samples as front ends take them: mono, float32, at one rate."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emotk.arrays import Floats
from emotk.errors import EmotkError

MAX_CHANNELS = 1024
FULL_SCALE = 32768.0
"""Samples are read as -1 to 1. Energies are stated on the 16-bit scale, as Kaldi's are."""


def mix_down(samples: Floats, channel: int | None = None) -> Floats:
    """One channel of (samples, channels), or the mean of all, as float32."""
    if channel is not None or samples.shape[1] == 1:
        return np.ascontiguousarray(samples[:, channel or 0], np.float32)
    weights = np.full(samples.shape[1], 1 / samples.shape[1], samples.dtype)
    # A channel of inverted polarity would cancel the first, so it is subtracted.
    products = samples.T @ samples
    weights[products[0] < -0.9 * np.sqrt(products[0, 0]) * np.sqrt(products.diagonal())] *= -1
    return np.ascontiguousarray(samples @ weights, np.float32)


def mono(samples: NDArray[Any]) -> Floats:
    """Check a caller's (samples,) or (samples, channels), and mix them down to float32."""
    samples = np.asarray(samples)
    if samples.dtype == np.int16:
        samples = samples / FULL_SCALE
    if (
        samples.dtype.kind != "f"
        or samples.ndim not in (1, 2)
        or samples.size > MAX_CHANNELS * len(samples)
    ):
        raise EmotkError("samples must be floats or 16-bit integers, shaped (samples, channels).")
    if not np.isfinite(samples).all():
        raise EmotkError("some samples are NaN or infinite. Give finite values from -1 to 1.")
    return mix_down(samples if samples.ndim == 2 else samples[:, None])


def resampled(
    blocks: Iterable[Floats], rate: int, wanted: int, channels: int = 1
) -> Iterator[Floats]:
    """Resample consecutive blocks of (samples,) or (samples, channels) as one signal."""
    if rate == wanted:
        yield from blocks
        return
    import soxr

    resampler = soxr.ResampleStream(rate, wanted, channels)
    # Each block is held back, so that a short clip comes out in one piece.
    held: Floats | None = None
    for block in blocks:
        if held is not None:
            yield resampler.resample_chunk(held)
        held = block
    if held is not None:
        yield resampler.resample_chunk(held, last=True)


def converted(blocks: Iterable[tuple[int, Floats]], rate: int, channels: int) -> Iterator[Floats]:
    """Convert (rate, block) pairs to one rate and channel count. Blocks are (samples, channels)."""

    def with_channels(block: Floats) -> Floats:
        if block.shape[1] == channels:
            return block
        return np.repeat(mix_down(block)[:, None], channels, axis=1)

    for own_rate, run in groupby(blocks, itemgetter(0)):
        yield from resampled((with_channels(block) for _, block in run), own_rate, rate, channels)
