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
from emotk.evaluation.request import Request
from emotk.evaluation.results import Report
from emotk.evaluation.tally import UNDECIDED, Tally
from emotk.evaluation.trials import Join, Trials, read_rival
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


def _require_known(tally: Tally, labels: Mapping[str, str], path: str) -> None:
    if unknown := {label for label in set(labels.values()) if not tally.knows(label)}:
        raise EmotkError(
            f"{path} has classes that the model never learned: {some(unknown)}. "
            f"It knows {some(tally.classes, 20)}."
        )


def _accuracy_and_uar(sums: Floats) -> dict[str, Floats]:
    right, support = sums[:, 0], sums[:, 1]
    return {
        "accuracy": right.sum(axis=1) / support.sum(axis=1),
        "uar": ratio(right, support).sum(axis=1) / (support > 0).sum(axis=1),
    }


def _estimate(truth: Integers, hits: Floats, speakers: Sequence[str]) -> Report:
    """`hits` is 1 for each right decision; for a paired comparison, two systems' difference."""
    terms = np.zeros((len(truth), 2, truth.max() + 1), np.int8)
    terms[np.arange(len(truth)), :, truth] = np.column_stack([hits, np.ones(len(hits))])
    return estimate(_accuracy_and_uar, terms, speakers)


def _location(utterance: Utterance) -> dict[str, Any]:
    audio = utterance.audio if is_command(utterance.audio) else files.absolute(utterance.audio)
    return {"audio": audio, "start": utterance.start, "end": utterance.end}


class _Decisions:
    """The figures that need each utterance's scores, and not only the counts of decisions."""

    def __init__(
        self, trials: Trials, labels: Mapping[str, str], tally: Tally, request: Request
    ) -> None:
        self.trials, self.tally, self.request = trials, tally, request
        self.truth = tally.indices(labels[key] for key in trials.keys)
        self.decisions = tally.decide(trials.scores)
        self.hits: Floats = (self.decisions == self.truth).astype(float)
        self.is_scored: Booleans = self.decisions != UNDECIDED
        # A class that a fold never learned has a score of minus infinity.
        shares = np.where(np.isfinite(trials.scores), trials.scores, 0)
        self.are_probabilities = self.is_scored.any() and are_probabilities(shares[self.is_scored])
        members = tally.class_of_column == np.arange(len(tally.classes))[:, None]
        if self.are_probabilities:
            self.by_class: Floats = shares @ members.T
        else:
            best = [trials.scores[:, each].max(axis=1, initial=-np.inf) for each in members]
            self.by_class = np.column_stack(best)

    def figures(self, places: Integers) -> Report:
        speakers = [self.trials.speakers[at] for at in places.tolist()]
        return {
            "count": len(places),
            "speakers": len(set(speakers) - {""}),
            "covered": [self.tally.classes[at] for at in sorted({*self.truth[places].tolist()})],
            **_estimate(self.truth[places], self.hits[places], speakers),
        }

    def errors(self, scored_classes: Sequence[str]) -> list[Report]:
        """The wrong decisions that led the right class by most, and where their audio is."""
        wrong = np.flatnonzero(self.is_scored & (self.hits == 0))
        scores = self.trials.scores[wrong]
        lead = np.maximum(scores.max(axis=1), -1e30) - self.by_class[wrong, self.truth[wrong]]
        worst = wrong[np.argsort(-lead, kind="stable")[:_ERRORS_SHOWN]].tolist()
        audio = self.request.audio_of({self.trials.keys[at] for at in worst})
        return [
            {
                "key": (key := self.trials.keys[at]),
                "speaker": self.trials.speakers[at],
                "label": self.tally.classes[self.truth[at]],
                "decision": scored_classes[self.trials.scores[at].argmax()],
                "score": float(self.trials.scores[at].max()),
                **(_location(audio[key]) if key in audio else {}),
            }
            for at in worst
        ]

    def detection(self) -> Report:
        """Each class against the rest, among the utterances that have a score."""
        scores, truth = self.by_class[self.is_scored], self.truth[self.is_scored]
        present = np.flatnonzero(np.bincount(truth))
        if len(present) < 2:
            return {}
        scores = scores if self.are_probabilities else detection.margins(scores)
        precision, recall = self.request.precision, self.request.recall
        found = {
            self.tally.classes[at]: detection.detect(scores[:, at], truth == at, precision, recall)
            for at in present
        }
        score = "probability" if self.are_probabilities else "margin"
        wanted = {"precision": precision, "recall": recall}
        return {"detection": {"score": score, **wanted, "classes": found}}

    def against(self) -> Report:
        """How far this system is ahead of another on the same utterances."""
        table, theirs, about = read_rival(self.request, self.trials.keys)
        classes = match_case(table.lineage.classes, self.tally.classes)
        if unknown := [name for name in classes if not self.tally.knows(name)]:
            raise EmotkError(f"{table.name} has other classes: {some(unknown)}.")
        their_hits = self.tally.decide(theirs.scores, self.tally.indices(classes)) == self.truth
        return about | _estimate(self.truth, self.hits - their_hits, self.trials.speakers)

    def cues(self, specifier: str) -> Report:
        keys, labels = self.trials.keys, (self.tally.classes[at] for at in self.truth.tolist())
        return cues.effect_sizes(
            cues.measure(specifier, keys),
            dict(zip(keys, labels, strict=True)),
            dict(zip(keys, self.trials.speakers, strict=True)),
        )

    def report(self, scored_classes: Sequence[str]) -> Report:
        trials, request = self.trials, self.request
        report = {
            "interval": _estimate(self.truth, self.hits, trials.speakers)["interval"],
            "errors": self.errors(scored_classes),
            **self.detection(),
            "by": {
                column: {value: self.figures(places) for value, places in groups.items()}
                for column, groups in request.groups(trials.keys, trials.speakers).items()
            },
        }
        if self.are_probabilities and self.is_scored.all():
            report |= calibration(self.by_class, self.truth)
        if request.against:
            report["against"] = self.against()
        if request.cues:
            report["cues"] = self.cues(request.cues)
        return report


def evaluate_classes(table: Table, request: Request) -> Report:
    """The highest score is the decision. Scores of frames are counted frame by frame."""
    labels = read_labels(request.utt2label)
    prior_labels = read_labels(request.priors) if request.priors else {}
    if request.ctm and table.lineage.timing is None:
        raise EmotkError(f"{table.name} has no frames with times. Run score --per-frame on HDF5.")
    names = {*labels.values(), *prior_labels.values()}
    classes = match_case(table.lineage.classes, names)
    tally = Tally(classes, _parse_merges(request.merges, {*classes, *labels.values()}))
    _require_known(tally, labels, request.utt2label)
    _require_known(tally, prior_labels, str(request.priors))
    join = Join(table, labels, request)
    rows, unit = [], "utterance"
    for entry, phones in frames_with_phones(table, join, request.ctm):
        if entry.values.ndim == 2:
            unit, speaker = "frame", request.speaker_of(entry.key, entry.speaker)
            tally.add_frames(labels[entry.key], entry.values, speaker, phones.tolist())
        else:
            rows.append(entry)
    account, details = join.account(unit), {}
    if unit == "frame":
        options = {"against": request.against, "by": request.by, "cues": request.cues}
        request.refuse_options("scores of frames", **options)
    else:
        counted_wrong = account["unscored"] if request.missing == "wrong" else ()
        unscored = (Entry(key, np.empty(0)) for key in counted_wrong)
        trials = Trials.of(chain(rows, unscored), table, request)
        decisions = _Decisions(trials, labels, tally, request)
        tally.add_utterances(decisions.truth, trials.scores, trials.speakers)
        details = decisions.report(classes)
    if tally.is_empty:
        raise EmotkError(f"{table.name} has no frames to evaluate.")
    priors = prior_labels.values() if request.priors else None
    return account | tally.report(priors, request.min_frames) | details
