"""Confusion matrices (overall, by speaker and by phone) and their metrics. Rows are the truth."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.evaluation.bootstrap import ratio

UNDECIDED = -1


def _harmonic_mean(first: Any, second: Any) -> Any:
    return ratio(2 * first * second, first + second)


def _by_class(confusion: Floats) -> tuple[Floats, Floats, Floats]:
    """Support, precision and recall. An extra last column counts utterances with no decision."""
    support, right = confusion.sum(axis=1), confusion.diagonal()
    return support, ratio(right, confusion.sum(axis=0)[: len(right)]), ratio(right, support)


def _summary(confusion: Floats) -> dict[str, float]:
    """Averages cover the classes that occur in the truth.

    `f1` is Neiberg's, from average precision and average recall; `macro_f1` is the usual mean
    of each class's F1.
    """
    support, precision, recall = _by_class(confusion)
    precision, recall = precision[support > 0], recall[support > 0]
    return {
        "accuracy": float(confusion.trace() / support.sum()),
        "uar": float(recall.mean()),
        "precision": float(precision.mean()),
        "f1": float(_harmonic_mean(precision.mean(), recall.mean())),
        "macro_f1": float(_harmonic_mean(precision, recall).mean()),
    }


def _per_class(confusion: Floats, classes: Sequence[str]) -> dict[str, dict[str, float]]:
    support, precision, recall = _by_class(confusion)
    f1 = _harmonic_mean(precision, recall)
    return {
        name: {
            "count": int(support[at]),
            "precision": float(precision[at]),
            "recall": float(recall[at]),
            "f1": float(f1[at]),
        }
        for at, name in enumerate(classes)
        if support[at]
    }


def _random_baseline(confusion: Floats, priors: Floats) -> dict[str, float]:
    """What guessing in proportion to `priors` is expected to score on the same test."""
    return _summary(np.outer(confusion.sum(axis=1), priors / priors.sum()))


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
        return {"count": int(confusion.sum()), **_summary(confusion), "covered": covered}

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
            "per_class": _per_class(confusion, self.classes),
            "random_equal_priors": _random_baseline(confusion, np.ones(len(priors))),
            "random_using_priors": _random_baseline(confusion, priors),
            "priors_from": "test" if prior_labels is None else "training",
            "by_speaker": {
                name: self._figures(part) for name, part in sorted(self.by_speaker.items()) if name
            },
            "by_phone": {
                name: {**self._figures(part), "too_few": bool(part.sum() < min_frames)}
                for name, part in sorted(self._by_phone.items())
            },
        }
