"""Figures that need each utterance's scores, not only the counts of decisions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, some
from emotk.evaluation import uncertainty
from emotk.evaluation.tally import Tally
from emotk.models.held_out import balanced_weights
from emotk.tables.entry import Entry, Table

_ERRORS_SHOWN = 10


def _errors(
    rows: Sequence[Entry], labels: Mapping[str, str], classes: Sequence[str], hits: Floats
) -> list[dict[str, Any]]:
    """The wrong decisions that led the right class by most."""
    errors = []
    for row in (rows[at] for at in np.flatnonzero(hits == 0).tolist() if rows[at].values.size):
        label, best = labels[row.key], int(row.values.argmax())
        of_truth = row.values[classes.index(label)] if label in classes else -np.inf
        found = {
            "key": row.key,
            "label": label,
            "decision": classes[best],
            "score": float(row.values[best]),
        }
        errors.append((of_truth - row.values[best], row.key, found))
    return [found for *_, found in sorted(errors)[:_ERRORS_SHOWN]]


def describe(
    tally: Tally, rows: Sequence[Entry], labels: Mapping[str, str], classes: Sequence[str]
) -> dict[str, Any]:
    """Intervals, the most confident errors and, for probabilities, their calibration.

    A row with no values is an utterance that got no decision.
    """
    truth, hits = tally.outcomes(rows, labels, classes)
    figures = {
        "interval": uncertainty.intervals([row.speaker for row in rows], truth, hits),
        "errors": _errors(rows, labels, classes, hits),
    }
    if all(row.values.size for row in rows):
        scores = np.array([row.values for row in rows], np.float64)
        scores[scores == -np.inf] = 0  # a class that a fold never learned
        if uncertainty.are_probabilities(scores):
            merged = scores @ np.eye(len(tally.classes))[tally.merged(classes)]
            figures |= uncertainty.calibration(merged, truth, balanced_weights(truth))
    return figures


def compare(
    tally: Tally,
    rows: Sequence[Entry],
    labels: Mapping[str, str],
    classes: Sequence[str],
    other: Table,
) -> dict[str, Any]:
    """How far this system is ahead of another on the same utterances, with a paired interval."""
    if unknown := [name for name in other.lineage.classes if not tally.knows(name)]:
        raise EmotkError(f"{other.name} has other classes: {some(unknown)}.")
    theirs = {entry.key: entry for entry in other}
    if any(entry.values.ndim != 1 for entry in theirs.values()):
        raise EmotkError(f"{other.name} holds scores of frames, but utterances are compared.")
    truth, hits = tally.outcomes(rows, labels, classes)
    gains = (
        hits - tally.outcomes([theirs[row.key] for row in rows], labels, other.lineage.classes)[1]
    )
    return {
        "name": other.name,
        "accuracy": float(gains.mean()),
        "uar": float(balanced_weights(truth) @ gains),
        "interval": uncertainty.intervals([row.speaker for row in rows], truth, gains),
        "in_training": str(max(entry.in_training for entry in theirs.values())),
    }
