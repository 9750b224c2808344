"""Evaluating scores of classes against labels."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from emotk import files
from emotk.arrays import Booleans, Floats, Integers
from emotk.data.directory import Utterance
from emotk.errors import EmotkError, excerpt, some
from emotk.evaluation import cues, detection
from emotk.evaluation.bootstrap import estimate, ratio
from emotk.evaluation.calibration import are_probabilities, calibration
from emotk.evaluation.confusions import UNDECIDED, ConfusionCounts
from emotk.evaluation.options import EvaluateOptions
from emotk.evaluation.results import Result
from emotk.evaluation.scored import LabelledScores, UtteranceScores, read_other_system
from emotk.phones.frame_phones import frames_with_phones
from emotk.tables.entry import Entry, Table
from emotk.tables.formats.scores import match_case
from emotk.tables.streams import is_command
from emotk.tables.text.lists import read_labels

_ERRORS_SHOWN = 10


def _parse_merges(merges: Iterable[str], known: set[str]) -> dict[str, str]:
    merged: dict[str, str] = {}
    for text in merges:
        name, _, members = text.partition("=")
        for member in map(str.strip, members.split(",")):
            if not name or member not in known or member in merged:
                raise EmotkError(
                    f"--merge {excerpt(text)} must read NEW=A,B, and take each class once from "
                    f"{some(known, 20)}."
                )
            merged[member] = name.strip()
    return merged


def _accuracy_and_uar(sums: Floats) -> dict[str, Floats]:
    right, support = sums[:, 0], sums[:, 1]
    return {
        "accuracy": right.sum(axis=1) / support.sum(axis=1),
        "uar": ratio(right, support).sum(axis=1) / (support > 0).sum(axis=1),
    }


def _estimate(truth: Integers, hits: Floats, speakers: Sequence[str]) -> Result:
    """`hits` is 1 for each right decision; for a paired comparison, two systems' difference."""
    terms = np.zeros((len(truth), 2, truth.max() + 1), np.int8)
    terms[np.arange(len(truth)), :, truth] = np.column_stack([hits, np.ones(len(hits))])
    return estimate(_accuracy_and_uar, terms, speakers)


def _location(utterance: Utterance) -> dict[str, Any]:
    audio = utterance.audio if is_command(utterance.audio) else files.absolute(utterance.audio)
    return {"audio": audio, "start": utterance.start, "end": utterance.end}


class _Decisions:
    """The metrics that need each utterance's scores, and not only a confusion matrix."""

    def __init__(
        self,
        scored: UtteranceScores,
        labels: Mapping[str, str],
        counts: ConfusionCounts,
        options: EvaluateOptions,
    ) -> None:
        self.scored, self.counts, self.options = scored, counts, options
        self.truth = counts.indices(labels[key] for key in scored.keys)
        self.decisions = counts.decide(scored.scores)
        self.hits: Floats = (self.decisions == self.truth).astype(float)
        self.is_scored: Booleans = self.decisions != UNDECIDED
        # A class that a fold never learned has a score of minus infinity.
        shares = np.where(np.isfinite(scored.scores), scored.scores, 0)
        self.are_probabilities = self.is_scored.any() and are_probabilities(shares[self.is_scored])
        members = counts.class_of_column == np.arange(len(counts.classes))[:, None]
        if self.are_probabilities:
            self.by_class: Floats = shares @ members.T
        else:
            best = [scored.scores[:, each].max(axis=1, initial=-np.inf) for each in members]
            self.by_class = np.column_stack(best)

    def figures(self, places: Integers) -> Result:
        speakers = [self.scored.speakers[at] for at in places.tolist()]
        return {
            "count": len(places),
            "speakers": len(set(speakers) - {""}),
            "covered": [self.counts.classes[at] for at in sorted({*self.truth[places].tolist()})],
            **_estimate(self.truth[places], self.hits[places], speakers),
        }

    def errors(self, scored_classes: Sequence[str]) -> list[Result]:
        """The wrong decisions with the largest margins over the true class, and their audio."""
        wrong = np.flatnonzero(self.is_scored & (self.hits == 0))
        scores = self.scored.scores[wrong]
        lead = np.maximum(scores.max(axis=1), -1e30) - self.by_class[wrong, self.truth[wrong]]
        worst = wrong[np.argsort(-lead, kind="stable")[:_ERRORS_SHOWN]].tolist()
        audio = self.options.audio_of({self.scored.keys[at] for at in worst})
        return [
            {
                "key": (key := self.scored.keys[at]),
                "speaker": self.scored.speakers[at],
                "label": self.counts.classes[self.truth[at]],
                "decision": scored_classes[self.scored.scores[at].argmax()],
                "score": float(self.scored.scores[at].max()),
                **(_location(audio[key]) if key in audio else {}),
            }
            for at in worst
        ]

    def detection(self) -> Result:
        """Each class against the rest, among the utterances that have a score."""
        scores, truth = self.by_class[self.is_scored], self.truth[self.is_scored]
        present = np.flatnonzero(np.bincount(truth))
        if len(present) < 2:
            return {}
        scores = scores if self.are_probabilities else detection.margins(scores)
        precision, recall = self.options.precision, self.options.recall
        found = {
            self.counts.classes[at]: detection.detect(scores[:, at], truth == at, precision, recall)
            for at in present
        }
        score = "probability" if self.are_probabilities else "margin"
        wanted = {"precision": precision, "recall": recall}
        return {"detection": {"score": score, **wanted, "classes": found}}

    def against(self) -> Result:
        """The paired difference between this system and another on the same utterances."""
        table, theirs, about = read_other_system(self.options, self.scored.keys)
        classes = match_case(table.lineage.classes, self.counts.classes)
        if unknown := [name for name in classes if not self.counts.knows(name)]:
            raise EmotkError(f"{table.name} has other classes: {some(unknown)}.")
        their_hits = self.counts.decide(theirs.scores, self.counts.indices(classes)) == self.truth
        return about | _estimate(self.truth, self.hits - their_hits, self.scored.speakers)

    def result(self, scored_classes: Sequence[str]) -> Result:
        scored, options = self.scored, self.options
        result = {
            "interval": _estimate(self.truth, self.hits, scored.speakers)["interval"],
            "errors": self.errors(scored_classes),
            **self.detection(),
            "by": options.breakdown(scored.keys, scored.speakers, self.figures),
        }
        if self.are_probabilities and self.is_scored.all():
            result |= calibration(self.by_class, self.truth)
        if options.against:
            result["against"] = self.against()
        if options.cues:
            labels = [self.counts.classes[at] for at in self.truth.tolist()]
            result["cues"] = cues.effect_sizes(options.cues, scored, labels)
        return result


def evaluate_classes(table: Table, options: EvaluateOptions) -> Result:
    """The highest score is the decision. Scores of frames are counted frame by frame."""
    labels = read_labels(options.utt2label)
    prior_labels = read_labels(options.priors) if options.priors else {}
    if options.phones and table.lineage.timing is None:
        raise EmotkError(f"{table.name} has no frames with times. Run score --per-frame on HDF5.")
    names = {*labels.values(), *prior_labels.values()}
    classes = match_case(table.lineage.classes, names)
    counts = ConfusionCounts(classes, _parse_merges(options.merge, {*classes, *labels.values()}))
    for path, listed in ((options.utt2label, labels), (options.priors, prior_labels)):
        if unknown := {label for label in set(listed.values()) if not counts.knows(label)}:
            raise EmotkError(
                f"{path} has classes that the model never learned: {some(unknown)}. "
                f"It knows {some(counts.classes, 20)}."
            )
    labelled = LabelledScores(table, labels, options)
    rows, unit = [], "utterance"
    for entry, phones in frames_with_phones(table, labelled, options.phones):
        if entry.values.ndim == 2:
            unit, speaker = "frame", options.speaker_of(entry.key, entry.speaker)
            counts.add_frames(labels[entry.key], entry.values, speaker, phones.tolist())
        else:
            rows.append(entry)
    coverage, details = labelled.coverage(unit), {}
    if unit == "frame":
        options.refuse("scores of frames", "against", "by", "cues")
    else:
        counted_wrong = coverage["unscored"] if options.missing == "wrong" else ()
        unscored = (Entry(key, np.empty(0)) for key in counted_wrong)
        scored = UtteranceScores(chain(rows, unscored), table, options)
        decisions = _Decisions(scored, labels, counts, options)
        counts.add_utterances(decisions.truth, scored.scores, scored.speakers)
        details = decisions.result(classes)
    if not counts.by_speaker:
        raise EmotkError(f"{table.name} has no frames to evaluate.")
    priors = prior_labels.values() if options.priors else None
    return coverage | counts.result(priors, options.min_frames) | details
