"""Samples as front ends take them: mono, float32, at one rate."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emotk.arrays import Floats
from emotk.errors import EmotkError

_MOST_CHANNELS = 1024
FULL_SCALE = 32768.0
"""Samples are read as -1 to 1. Energies are stated on the 16-bit scale, as Kaldi's are."""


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
