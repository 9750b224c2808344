"""One row of any table, and the table that readers hand out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Protocol

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError
from emotk.tables.lineage import Lineage, Timing

if TYPE_CHECKING:
    from emotk.tables.node import Node

MAX_VALUES = 2**28
MAX_COLUMNS = 2**22

NO_VALUES: Floats = np.empty(0, np.float32)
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


class Audio(Protocol):
    """An utterance's sound, as `audio.clips.Clip` reads it."""

    @property
    def fingerprint(self) -> int: ...

    def blocks(self, rate: int) -> Iterator[Floats]: ...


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
    """The words of a transcript, or the phone of each frame. Only words are stored."""
    notes: tuple[str, ...] = ()
    """Why a step doubts its result, for predict to show. Not stored."""
    audio: Audio | None = None
    """What a front end takes in place of `values`. Not stored."""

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
    made_by: "Node | None" = None
    """The steps that compute such a table, if they are known. Scores do not keep them."""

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
