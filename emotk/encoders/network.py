"""What the encoders have in common."""

from collections.abc import Sequence
from typing import Protocol

from emotk.arrays import Floats

RATE = 16000


class Network(Protocol):
    """The lower layers of an encoder. Threads may share it."""

    width: int
    precision: str
    revision: str
    """The commit on the hub, or the digest of a folder's weights."""

    def layers(self, samples: Floats) -> Sequence[Floats]:
        """Each layer's output from the first up, shaped (frames, width), for up to 30 s at RATE."""
