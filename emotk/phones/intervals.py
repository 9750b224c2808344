"""Phones in time, and the names of silence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

_PAUSES = {"", ".", "sil", "sp", "pau", "h#", "epi", "<sil>", "!sil", "<eps>", "<s>", "</s>"}
_PAUSES |= {"<p:>", "<p>", "silence", "pause"}
_NOISES = {"spn", "nsn", "lau", "+spn+", "+nsn+", "<usb>", "<nib>", "int", "spk"}


class Interval(NamedTuple):
    """A phone that lasts from `start` to `end` seconds."""

    start: float
    end: float
    phone: str


@dataclass(frozen=True)
class Alignment:
    intervals: list[Interval]
    forced: bool = False
    failure: str = ""
    """Why the transcript was not used."""
    unknown_words: Sequence[str] = ()


def is_silence(symbol: str) -> bool:
    """Whether TIMIT, HTK, PhnRec, Kaldi, Sphinx or MAUS uses `symbol` for a pause or a noise."""
    folded = symbol.lower()
    return folded in _PAUSES or folded in _NOISES
