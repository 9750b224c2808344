"""NIST's RTTM, in which diarisers say who speaks when.

A turn is the line `SPEAKER recording channel start duration <NA> <NA> speaker <NA> <NA>`.
"""

import math
import re
from dataclasses import dataclass

from emotk.errors import EmotkError, excerpt
from emotk.files import StrPath
from emotk.tables.text.lists import read_lines

# Diarisers write a file's stem as it is, so the recording's name may hold spaces.
_TURN = re.compile(
    r"SPEAKER\s+(?P<recording>.+?)\s+(?P<channel>\d{1,4}|[AB]|<NA>)\s+(?P<start>\S+)"
    r"\s+(?P<duration>\S+)(\s+(?![-+\d.,]+\s)\S+){2}\s+(?P<speaker>.+?)(\s+(<NA>|[\d.]+)){0,2}",
    re.IGNORECASE,
)
_MAX_LINE_LENGTH = 2000
_CHANNEL_NAMES = {"A": "1", "B": "2", "<NA>": "1"}


@dataclass(frozen=True, order=True)
class Turn:
    start: float
    end: float
    speaker: str
    channel: int
    """As the file numbers it, which is from 1 if it follows NIST."""


def _parse(line: str) -> tuple[str, Turn]:
    if len(line) > _MAX_LINE_LENGTH or not (found := _TURN.fullmatch(line)):
        raise ValueError
    start, duration = float(found["start"]), float(found["duration"])
    if not (0 <= start < math.inf and 0 <= duration < math.inf):
        raise ValueError
    channel = int(_CHANNEL_NAMES.get(found["channel"].upper(), found["channel"]))
    speaker = "" if found["speaker"].upper() == "<NA>" else found["speaker"]
    return found["recording"], Turn(start, start + duration, speaker, channel)


def read_rttm(path: StrPath) -> dict[str, list[Turn]]:
    """The turns of each recording, in order of time. Lines of other types are passed over."""
    turns: dict[str, set[Turn]] = {}
    for number, line in read_lines(path):
        if not line.strip().upper().startswith("SPEAKER"):
            continue
        try:
            recording, turn = _parse(line.strip())
        except ValueError:
            raise EmotkError(
                f"{path}, line {number}: {excerpt(line)} is not `SPEAKER recording channel start "
                "duration <NA> <NA> speaker`, with times in seconds such as 3.25."
            ) from None
        turns.setdefault(recording, set()).add(turn)
    if not turns:
        raise EmotkError(f"{path} has no line that begins with SPEAKER. Is it an RTTM file?")
    return {recording: sorted(own) for recording, own in turns.items()}
