"""The interface of every front end."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from emotk.arrays import Floats, Integers
from emotk.settings import Settings, Value, setting


@dataclass(frozen=True)
class AudioSettings(Settings):
    """Base of every front end's settings."""

    sample_rate: int = setting(
        16000,
        "Resample all audio to this rate, Hz. The types f0, pitch, voice and intonation "
        "always use 8000.",
        low=4000,
        high=96000,
    )
    max_pause: float = setting(
        0.0,
        "Before any analysis, cut pauses of over this many seconds to at most 0.3 s, and silence "
        "at either end to half of this; 0 cuts nothing.",
        low=0,
        high=10,
        implied=0.0,
    )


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
    columns: tuple[str, ...] = ()
    """The name of each dimension."""
    resolved: Mapping[str, Value] = {}
    """Settings whose exact value is known only once the front end is made."""

    @abstractmethod
    def extract(self, blocks: Iterable[Floats]) -> Features:
        """Compute features from consecutive blocks of float32 mono samples, -1 to 1, at `rate`."""
