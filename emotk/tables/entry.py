"""One row of any table, and the table that readers hand out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.tables.lineage import Lineage, Timing

MAX_VALUES = 2**28
MAX_COLUMNS = 2**22

NO_FINGERPRINT = 0
SILENCE = 1
"""The fingerprint of all digital silence: it is alike everywhere, so it is never a leak."""


class InTraining(IntEnum):
    """How much of a scored utterance the models had seen. The numbers are stored."""

    NO = 0
    UNKNOWN = 1
    SPEAKER = 2
    UTTERANCE = 3
    HELD_OUT = 4
    """A training utterance, scored by a model that was fitted without its fold."""

    def __str__(self) -> str:
        return self.name.lower().replace("_", "-")

    def severity(self) -> float:
        """Orders the marks from the least seen to the most."""
        return InTraining.UTTERANCE - 0.5 if self == InTraining.HELD_OUT else self


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    values: Floats
    """float32: frames by dimensions, or a vector."""
    speaker: str = ""
    fingerprint: int = NO_FINGERPRINT
    frames: Integers | None = None
    """The index in time of each row, where some frames were dropped."""
    in_training: InTraining = InTraining.UNKNOWN
    symbols: Sequence[str] = ()
    """The words of a transcript, or the phone of each frame. Not stored."""
    notes: tuple[str, ...] = ()
    """Why a step doubts its result, for predict to show. Not stored."""

    def require_same_audio(self, other: "Entry", where: str) -> None:
        if NO_FINGERPRINT != self.fingerprint != other.fingerprint != NO_FINGERPRINT:
            raise EmotkError(f"{self.key} is from other audio in {where} than before it.")

    def frame_indices(self) -> Integers:
        return np.arange(len(self.values)) if self.frames is None else self.frames

    def starts(self, timing: Timing) -> Floats:
        """The time in seconds at which each row's frame begins."""
        return timing.start + timing.shift * self.frame_indices()


@dataclass(frozen=True)
class Table:
    """Entries to be read once, in order."""

    name: str
    lineage: Lineage
    entries: Iterator[Entry]

    def __iter__(self) -> Iterator[Entry]:
        return self.entries

    def frame_timing(self) -> Timing:
        timing = self.lineage.timing
        if timing is None or not (timing.length > 0 and timing.shift > 0):
            raise EmotkError(
                f"{self.name} does not have the times of its frames. Kaldi and HTK files lose "
                "them, so keep frames in HDF5 or pipe them with -."
            )
        return timing


def check_shape(shape: tuple[int, ...], where: str) -> None:
    """Refuse a header's claim before any memory is set aside for it."""
    if len(shape) not in (1, 2):
        raise EmotkError(f"{where} has {len(shape)} dimensions, but an entry has 1 or 2.")
    rows, columns = (1, *shape)[-2:]
    if min(rows, columns) < 0 or columns > MAX_COLUMNS or rows * max(columns, 1) > MAX_VALUES:
        raise EmotkError(
            f"{where} claims {rows:,} rows of {columns:,} values. "
            f"The limits are {MAX_VALUES:,} values an entry and {MAX_COLUMNS:,} a row."
        )
