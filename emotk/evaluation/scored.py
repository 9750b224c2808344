"""Matching scores to labels by key, and naming the protocol from their `in_training` marks."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
import xxhash

from emotk.errors import EmotkError, counted, some
from emotk.evaluation.options import EvaluateOptions
from emotk.tables.entry import Entry, InTraining, Table
from emotk.tables.io import read_scores

PROTOCOL_OF_MARK = {
    InTraining.UTTERANCE: "in-sample",
    InTraining.HELD_OUT: "held-out",
    InTraining.SPEAKER: "speaker-dependent",
    InTraining.UNKNOWN: "unknown",
    InTraining.NO: "speaker-independent",
}


class LabelledScores:
    """Yields the entries of a table that have a label or rating, and counts the others."""

    def __init__(self, table: Table, labelled: Collection[str], options: EvaluateOptions) -> None:
        self._table, self._labelled, self._request = table, labelled, options
        self._marks: dict[str, InTraining] = {}
        self._unlabelled = self._checksum = 0

    def __iter__(self) -> Iterator[Entry]:
        for entry in self._table:
            if entry.key in self._labelled:
                self._marks[entry.key] = entry.in_training
                values = np.sort(entry.values.astype(np.float32), axis=None)
                self._checksum ^= xxhash.xxh3_64_intdigest(entry.key.encode() + values.tobytes())
                yield entry
            else:
                self._unlabelled += 1

    def coverage(self, unit: str) -> dict[str, Any]:
        """The protocol and what was left out. Call it last: it refuses missing scores and leaks."""
        name, missing = self._table.name, self._request.missing
        unscored = sorted(key for key in self._labelled if key not in self._marks)
        is_excused = missing == "ignore" or (missing, unit) == ("wrong", "utterance")
        if unscored and not (is_excused and self._marks):
            raise EmotkError(
                f"{name} has no score for {counted(len(unscored), 'labelled utterance')}: "
                f"{some(unscored)}.\nScore them, or give --missing ignore or (by utterance) wrong."
            )
        leaked = [key for key, mark in self._marks.items() if mark == InTraining.UTTERANCE]
        if leaked and not self._request.in_sample:
            raise EmotkError(
                f"the models of {name} were trained on {counted(len(leaked), 'test utterance')}: "
                f"{some(leaked)}.\n"
                "Test on other audio, or give --in-sample for a result that is marked so."
            )
        return {
            "protocol": PROTOCOL_OF_MARK[self.worst_mark()],
            "unit": unit,
            # tabulate-results finds the system of --against among its results by this checksum.
            "scores": f"{self._checksum:016x}",
            "missing": missing,
            "unscored": unscored,
            "unlabelled": self._unlabelled,
        }

    def worst_mark(self) -> InTraining:
        return max(set(self._marks.values()), key=InTraining.severity)


class UtteranceScores:
    """The scores of whole utterances, in order of key."""

    def __init__(self, entries: Iterable[Entry], table: Table, options: EvaluateOptions) -> None:
        rows = sorted(entries, key=lambda entry: entry.key)
        if any(row.values.ndim != 1 for row in rows):
            raise EmotkError(f"{table.name} holds scores of frames, but utterances are compared.")
        no_score = np.full(len(table.lineage.classes), np.nan)
        self.keys = [row.key for row in rows]
        self.speakers = [options.speaker_of(row.key, row.speaker) for row in rows]
        self.scores = np.array([row.values if row.values.size else no_score for row in rows], float)
        """Utterances by columns. The row of an utterance with no score is NaN."""


def read_other_system(
    options: EvaluateOptions, keys: Collection[str]
) -> tuple[Table, UtteranceScores, dict[str, str]]:
    """The scores of --against for the same utterances, and their name, checksum and worst mark."""
    wanted = set(keys)
    table = read_scores(str(options.against), wanted)
    labelled = LabelledScores(table, wanted, options)
    scored = UtteranceScores(labelled, table, options)
    about = {"name": table.name, "scores": labelled.coverage("utterance")["scores"]}
    return table, scored, about | {"in_training": str(labelled.worst_mark())}
