"""What the decoders share: an open recording, its limits, and the rule for truncation."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.features.samples import FULL_SCALE, MAX_CHANNELS

BLOCK_SAMPLES = 2**19
RATE_LIMITS = (1000, 768_000)
LENGTH_TOLERANCE = 0.25
"""Seconds by which a header may be wrong. A codec's delay and padding come to less."""


class Sound(Protocol):
    """An open recording that can seek to any sample."""

    rate: int
    channels: int
    length: int
    """Samples in each channel."""

    def read(self, first: int, count: int) -> Iterator[Floats]:
        """Blocks of float32 (samples, channels), scaled to -1 to 1."""

    def close(self) -> None: ...


def unreadable(name: str) -> EmotkError:
    return EmotkError(f"{name} is not audio that can be read, or is damaged.")


def truncated(name: str, found: float, stated: float) -> EmotkError:
    return EmotkError(
        f"{name} is truncated: it holds {found:.2f} s of the {stated:.2f} s that its header states."
    )


def check_length(name: str, found: float, stated: float) -> None:
    """Refuse audio that lacks over 0.25 s or 10% of the length that its header states exactly."""
    if stated - found > min(LENGTH_TOLERANCE, stated / 10):
        raise truncated(name, found, stated)


def check_format(name: str, rate: int, channels: int) -> None:
    if not RATE_LIMITS[0] <= rate <= RATE_LIMITS[1]:
        raise EmotkError(
            f"{name} claims a rate of {rate:,} Hz. "
            f"The limits are {RATE_LIMITS[0]:,} and {RATE_LIMITS[1]:,}."
        )
    if not 1 <= channels <= MAX_CHANNELS:
        raise EmotkError(f"{name} claims {channels:,} channels. The limit is {MAX_CHANNELS:,}.")


def scaled_16_bit(block: NDArray[np.int16]) -> Floats:
    floats = block.astype(np.float32)
    floats *= 1 / FULL_SCALE
    return floats


def checked_floats(block: Floats, name: str) -> Floats:
    if not np.abs(block).max(initial=0) <= 2.0**16:
        raise EmotkError(f"{name} holds samples that are not numbers, or far out of range.")
    # Adding 0 makes -0 into 0, so a float file has the fingerprint of the same audio in PCM.
    return block + np.float32(0)
