"""One record for each talker of a recording, by which to find and rank calls."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest

import numpy as np

from emotk.arrays import Floats
from emotk.systems.timeline import Row, by_talker

Record = dict[str, str | int | float | None]

_TALKER_COLUMNS = ("recording", "channel", "speaker", "speech_seconds")
_CLASS_FIGURES = ("score", "share", "peak", "peak_time")
_RATING_FIGURES = ("mean", "peak", "peak_time", "low", "low_time")
_TOP_SHARE = 0.25


def ranking_score(probabilities: Floats, seconds: Floats) -> float:
    """A class's mean probability over the quarter of the speech in which it is highest.

    A maximum or a sum would grow with a call's length, and a mean would drown an outburst.
    """
    order = np.argsort(-probabilities)
    reached = np.minimum(np.cumsum(seconds[order]), _TOP_SHARE * seconds.sum())
    return float(np.average(probabilities[order], weights=np.diff(reached, prepend=0)))


def summary_columns(classes: Sequence[str], is_ratings: bool) -> list[str]:
    figures = _RATING_FIGURES if is_ratings else _CLASS_FIGURES
    return [*_TALKER_COLUMNS, *(f"{name}_{each}" for name in classes for each in figures)]


def _figures(spoken: Sequence[Row], name: str, is_ratings: bool) -> list[float]:
    values = np.array([row.scores[name] for row in spoken])
    seconds = np.array([row.speech_seconds for row in spoken])
    peak = [values.max(), spoken[int(values.argmax())].start]
    if is_ratings:
        low = [values.min(), spoken[int(values.argmin())].start]
        return [np.average(values, weights=seconds), *peak, *low]
    share = np.average([row.label == name for row in spoken], weights=seconds)
    return [ranking_score(values, seconds), share, *peak]


def summarise(rows: Iterable[Row], classes: Sequence[str], is_ratings: bool) -> Iterator[Record]:
    """Take rows in which each recording's stand together. A silent talker's figures are None."""
    columns = summary_columns(classes, is_ratings)
    for recording, group in groupby(rows, lambda row: row.recording):
        for talker, own in by_talker(group).items():
            spoken = [row for row in own if row.scores]
            figures = [sum(row.speech_seconds for row in spoken)]
            if spoken:
                figures += [each for name in classes for each in _figures(spoken, name, is_ratings)]
            values = [recording, *talker, *(round(float(each), 4) for each in figures)]
            yield dict(zip_longest(columns, values))
