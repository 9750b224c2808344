"""Counting decisions against labels: overall, by speaker and by phone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.evaluation import metrics
from emotk.tables.entry import Entry


class Tally:
    """Classes are merged after the decision: `merges` maps a scored class to what it counts as."""

    def __init__(self, scored_classes: Sequence[str], merges: Mapping[str, str]) -> None:
        self._merges = merges
        self.classes = sorted(
            {*scored_classes, *merges.values()} - (merges.keys() - {*merges.values()})
        )
        self._decision_of = self.merged(scored_classes)
        self._confusion = self._empty()
        self._by_speaker: dict[str, Floats] = defaultdict(self._empty)
        self._by_phone: dict[str, Floats] = defaultdict(self._empty)
        self._ties = 0

    def _empty(self) -> Floats:
        """The last column counts utterances that got no decision."""
        return np.zeros((len(self.classes), len(self.classes) + 1))

    def _index(self, label: str) -> int:
        return self.classes.index(self._merges.get(label, label))

    def merged(self, labels: Iterable[str]) -> Integers:
        """The place of each label among `classes`."""
        return np.array([self._index(each) for each in labels])

    def outcomes(
        self, rows: Sequence[Entry], labels: Mapping[str, str], classes: Sequence[str]
    ) -> tuple[Integers, Floats]:
        """Each utterance's true class, and 1 where its scores of `classes` get it right."""
        truth, decision_of = self.merged(labels[row.key] for row in rows), self.merged(classes)
        decisions = [decision_of[row.values.argmax()] if row.values.size else -1 for row in rows]
        return truth, (truth == decisions).astype(np.float64)

    def knows(self, label: str) -> bool:
        return self._merges.get(label, label) in self.classes

    def add(self, label: str, scores: Floats, speaker: str, phones: Sequence[str] = ()) -> None:
        """Count each row of `scores`. Of classes that tie, the first by name is the decision."""
        truth = self._index(label)
        decisions = self._decision_of[scores.argmax(axis=1)]
        counts = np.bincount(decisions, minlength=len(self.classes) + 1)
        self._confusion[truth] += counts
        self._ties += int(((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1).sum())
        if speaker and len(scores):
            self._by_speaker[speaker][truth] += counts
        for (phone, decision), count in Counter(
            zip(phones, decisions.tolist(), strict=False)
        ).items():
            self._by_phone[phone][truth, decision] += count

    def add_undecided(self, label: str) -> None:
        self._confusion[self._index(label), -1] += 1

    @property
    def count(self) -> int:
        return int(self._confusion.sum())

    def _part(self, confusion: Floats) -> dict[str, Any]:
        covered = [name for name, row in zip(self.classes, confusion, strict=True) if row.any()]
        return {"count": int(confusion.sum()), **metrics.summary(confusion), "covered": covered}

    def report(self, prior_labels: Iterable[str] | None, least_frames: int) -> dict[str, Any]:
        """The figures. The informed baseline guesses by `prior_labels`, or else by the test's."""
        confusion = self._confusion
        priors = confusion.sum(axis=1)
        if prior_labels is not None:
            priors = np.bincount(self.merged(prior_labels), minlength=len(priors)).astype(float)
        return {
            **self._part(confusion),
            "ties": self._ties,
            "classes": self.classes,
            "confusion": confusion[:, :-1].astype(int).tolist(),
            "per_class": metrics.per_class(confusion, self.classes),
            "random_equal_priors": metrics.random_baseline(confusion, np.ones(len(priors))),
            "random_using_priors": metrics.random_baseline(confusion, priors),
            "priors_from": "test" if prior_labels is None else "training",
            "by_speaker": {
                name: self._part(part) for name, part in sorted(self._by_speaker.items())
            },
            "by_phone": {
                name: {**self._part(part), "too_few": bool(part.sum() < least_frames)}
                for name, part in sorted(self._by_phone.items())
            },
        }
