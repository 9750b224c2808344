"""Confusion matrices: overall, by speaker and by phone."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.evaluation import metrics

UNDECIDED = -1


class ConfusionCounts:
    """Classes are merged after the decision: `merges` maps a scored class to what it counts as."""

    def __init__(self, scored_classes: Sequence[str], merges: Mapping[str, str]) -> None:
        self._merges = merges
        self.classes = sorted(
            {*scored_classes, *merges.values()} - (merges.keys() - {*merges.values()})
        )
        self._place = {name: at for at, name in enumerate(self.classes)}
        self.class_of_column = self.indices(scored_classes)
        self.by_speaker: dict[str, Floats] = defaultdict(self._empty_confusion)
        self._by_phone: dict[str, Floats] = defaultdict(self._empty_confusion)
        self._ties = 0

    def _empty_confusion(self) -> Floats:
        """The last column counts utterances that got no decision."""
        return np.zeros((len(self.classes), len(self.classes) + 1))

    def knows(self, label: str) -> bool:
        return self._merges.get(label, label) in self._place

    def indices(self, labels: Iterable[str]) -> Integers:
        """The index of each label in `classes`."""
        return np.array([self._place[self._merges.get(each, each)] for each in labels], int)

    def decide(self, scores: Floats, class_of_column: Integers | None = None) -> Integers:
        """The class of each row's highest score: the first of any that tie, UNDECIDED for NaN."""
        classes = self.class_of_column if class_of_column is None else class_of_column
        return np.where(np.isnan(scores[:, 0]), UNDECIDED, classes[scores.argmax(axis=1)])

    def _count_ties(self, scores: Floats) -> None:
        self._ties += int(((scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1).sum())

    def add_utterances(self, truth: Integers, scores: Floats, speakers: Sequence[str]) -> None:
        self._count_ties(scores)
        cells = zip(speakers, truth.tolist(), self.decide(scores).tolist(), strict=True)
        for (speaker, label, decision), count in Counter(cells).items():
            self.by_speaker[speaker][label, decision] += count

    def add_frames(self, label: str, scores: Floats, speaker: str, phones: Sequence[str]) -> None:
        """Count the frames of one utterance. `phones` has one for each frame, or none."""
        if not scores.size:
            return
        self._count_ties(scores)
        (truth,), decisions = self.indices([label]), self.decide(scores)
        self.by_speaker[speaker][truth] += np.bincount(decisions, minlength=len(self.classes) + 1)
        cells = zip(phones, decisions.tolist(), strict=False)
        for (phone, decision), count in Counter(cells).items():
            self._by_phone[phone][truth, decision] += count

    def _figures(self, confusion: Floats) -> dict[str, Any]:
        covered = [self.classes[at] for at in np.flatnonzero(confusion.any(axis=1))]
        return {"count": int(confusion.sum()), **metrics.summary(confusion), "covered": covered}

    def result(self, prior_labels: Iterable[str] | None, min_frames: int) -> dict[str, Any]:
        """The metrics. One random baseline has the priors of `prior_labels`, or else the test's."""
        confusion = sum(self.by_speaker.values(), self._empty_confusion())
        priors = confusion.sum(axis=1)
        if prior_labels is not None:
            priors = np.bincount(self.indices(prior_labels), minlength=len(priors)).astype(float)
        return {
            **self._figures(confusion),
            "ties": self._ties,
            "classes": self.classes,
            "confusion": confusion[:, :-1].astype(int).tolist(),
            "per_class": metrics.per_class(confusion, self.classes),
            "random_equal_priors": metrics.random_baseline(confusion, np.ones(len(priors))),
            "random_using_priors": metrics.random_baseline(confusion, priors),
            "priors_from": "test" if prior_labels is None else "training",
            "by_speaker": {
                name: self._figures(part) for name, part in sorted(self.by_speaker.items()) if name
            },
            "by_phone": {
                name: {**self._figures(part), "too_few": bool(part.sum() < min_frames)}
                for name, part in sorted(self._by_phone.items())
            },
        }
