"""One record for each talker of a recording, by which to find and rank calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import numpy as np

from emotk.arrays import Floats
from emotk.models.calm import ranking_score
from emotk.predict.baseline import scores_of
from emotk.predict.timeline import Row, by_talker
from emotk.systems.system import System

SummaryLine = dict[str, str | int | float | None]

FLAG_SEPARATOR = "; "
_TALKER_COLUMNS = ("recording", "channel", "speaker", "speech_seconds")
_CLASS_FIGURES = ("score", "share", "peak", "peak_time")
_RATING_FIGURES = ("mean", "peak", "peak_time", "low", "low_time")


def summary_columns(system: System) -> list[str]:
    figures = _RATING_FIGURES if system.is_ratings else _CLASS_FIGURES
    by_class = [f"{name}_{each}" for name in system.classes for each in figures]
    return [*_TALKER_COLUMNS, *by_class, *(["flagged"] if system.cutoffs else []), "notes"]


def _figures(spoken: Sequence[Row], name: str, ranked: Floats | None) -> dict[str, float]:
    """`ranked` are the class's probabilities for its ranking score. A rating has none."""
    values = np.array([row.scores[name] for row in spoken])
    seconds = np.array([row.speech_seconds for row in spoken])
    figures = {"peak": values.max(), "peak_time": spoken[int(values.argmax())].start}
    if ranked is None:
        figures["mean"] = np.average(values, weights=seconds)
        figures |= {"low": values.min(), "low_time": spoken[int(values.argmin())].start}
    else:
        figures["score"] = ranking_score(ranked, seconds)
        figures["share"] = np.average([row.label == name for row in spoken], weights=seconds)
    return {f"{name}_{figure}": round(float(value), 4) for figure, value in figures.items()}


def _notes(spoken: Sequence[Row]) -> str:
    """Each note, with the share of the talker's speech that has it."""
    seconds: dict[str, float] = defaultdict(float)
    for row in spoken:
        for note in filter(None, row.note.split("; ")):
            seconds[note] += row.speech_seconds
    total = sum(row.speech_seconds for row in spoken)
    return "; ".join(f"{note} ({own / total:.0%} of the speech)" for note, own in seconds.items())


def _of_speech(spoken: Sequence[Row], system: System) -> SummaryLine:
    figures: dict[str, float] = {}
    for name, scores in zip(system.classes, scores_of(spoken, system.calm).T, strict=True):
        figures |= _figures(spoken, name, None if system.is_ratings else scores)
    flags = [name for name, cutoff in system.cutoffs.items() if figures[f"{name}_score"] >= cutoff]
    return {**figures, "flagged": FLAG_SEPARATOR.join(flags), "notes": _notes(spoken)}


def summarise(rows: Iterable[Row], system: System) -> Iterator[SummaryLine]:
    """Take rows in which each recording's stand together. A silent talker's figures are None."""
    columns = summary_columns(system)
    for recording, group in groupby(rows, lambda row: row.recording):
        for talker, own in by_talker(group).items():
            spoken = [row for row in own if row.scores]
            seconds = round(float(sum(row.speech_seconds for row in spoken)), 4)
            record: SummaryLine = dict(
                zip(_TALKER_COLUMNS, [recording, *talker, seconds], strict=True)
            )
            record |= _of_speech(spoken, system) if spoken else {"notes": own[0].note}
            yield {name: record.get(name) for name in columns}
