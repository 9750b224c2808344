"""What labelling a recording gives: a row for each clip, turn or segment of speech."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from emotk.arrays import Floats

NO_SPEECH, RATED = "no-speech", "speech"
_NEIGHBOUR_SECONDS = 5.0


@dataclass(frozen=True)
class Prediction:
    label: str
    """A class, or `no-speech`. A model of ratings has no classes, and says `speech`."""
    scores: Mapping[str, float]
    """Probabilities by class, from a logistic fuser, or else ratings. Empty for `no-speech`."""
    note: str = ""
    """Why there is no label, or why to doubt it."""


class Talker(NamedTuple):
    channel: int | None
    """Counted from 0. None if the channels were mixed."""
    speaker: str
    """Empty if it is not known."""

    def __str__(self) -> str:
        channel = "" if self.channel is None else f"channel {self.channel}"
        return ", ".join(filter(None, [self.speaker, channel]))


@dataclass(frozen=True, kw_only=True)
class Row(Prediction):
    file: str
    """The path as it was given, or the utterance's key."""
    recording: str
    """What `start` and `end` are seconds of. It is `file`, unless that is a segment's key."""
    start: float
    end: float
    channel: int | None = None
    speaker: str = ""
    speech_seconds: float = 0.0
    """Less than the row's length, if it is a whole clip or turn with silence in it."""
    priors: tuple[float, ...] = ()
    """The class priors that `scores` are for, in their order, if they are probabilities."""

    @property
    def talker(self) -> Talker:
        return Talker(self.channel, self.speaker)


@dataclass(frozen=True)
class Waveform:
    """The peak amplitudes of equal steps from `start` to `end`, shaped (steps, channels)."""

    speaker: str
    start: float
    end: float
    peaks: Floats


@dataclass(frozen=True)
class Timeline:
    recording: str
    seconds: float
    rows: list[Row]
    waveforms: list[Waveform] = field(default_factory=list)


def label_of(scores: Mapping[str, float], is_ratings: bool) -> str:
    return RATED if is_ratings else max(scores, key=scores.__getitem__)


def by_talker(rows: Iterable[Row]) -> dict[Talker, list[Row]]:
    """In the order of channels, then of speakers' names."""
    found: dict[Talker, list[Row]] = {}
    for row in rows:
        found.setdefault(row.talker, []).append(row)
    order = sorted(found, key=lambda talker: (talker.channel or 0, talker.speaker))
    return {talker: found[talker] for talker in order}


def smoothed(rows: Sequence[Row], weight: float, is_ratings: bool) -> list[Row]:
    """Mix each row's scores with those of its talker's rows before and after, if they are near."""
    result = [row for row in rows if not row.scores]
    for spoken in by_talker(row for row in rows if row.scores).values():
        for at, own in enumerate(spoken):
            near = [
                row
                for row in spoken[max(0, at - 1) : at + 2]
                if max(row.start - own.end, own.start - row.end) <= _NEIGHBOUR_SECONDS
            ]
            values = [list(row.scores.values()) for row in near]
            weights = [1 if row is own else weight for row in near]
            scores = dict(zip(own.scores, np.average(values, 0, weights).tolist(), strict=True))
            result.append(replace(own, label=label_of(scores, is_ratings), scores=scores))
    return result
