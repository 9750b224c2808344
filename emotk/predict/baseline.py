"""Scoring each talker's rows against that talker's own calm speech."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from emotk.arrays import Floats
from emotk.models.calm import CalmSpeech, reweighted
from emotk.predict.timeline import Row, Talker, by_talker, label_of

_REMEMBERED_ROWS = 200
"""Of each talker of a live stream."""


def scores_of(rows: Sequence[Row], calm: CalmSpeech | None) -> Floats:
    """Shaped (rows, classes), and under the priors of `calm`, if the model has it."""
    scores = np.array([list(row.scores.values()) for row in rows])
    if calm is None:
        return scores
    return reweighted(scores, calm.priors / np.array([row.priors for row in rows]))


def _baseline_odds(rows: Sequence[Row], calm: CalmSpeech) -> Floats:
    return calm.baseline_odds(scores_of(rows, calm), np.array([r.speech_seconds for r in rows]))


def _reweighted_row(row: Row, odds: Floats) -> Row:
    values = reweighted(scores_of([row], None), odds)[0]
    scores = dict(zip(row.scores, values.tolist(), strict=True))
    return replace(row, label=label_of(scores, False), scores=scores)


def against_baselines(rows: Sequence[Row], calm: CalmSpeech) -> list[Row]:
    """Take all the rows of one recording."""
    spoken = by_talker(row for row in rows if row.scores)
    odds = {talker: _baseline_odds(own, calm) for talker, own in spoken.items()}
    return [_reweighted_row(row, odds[row.talker]) if row.scores else row for row in rows]


def against_running_baselines(rows: Iterable[Row], calm: CalmSpeech) -> Iterator[Row]:
    """A stream cannot look ahead, so each row's baseline is that of the speech so far."""
    recent: dict[Talker, deque[Row]] = defaultdict(lambda: deque(maxlen=_REMEMBERED_ROWS))
    for row in rows:
        recent[row.talker].append(row)
        yield _reweighted_row(row, _baseline_odds(recent[row.talker], calm))
