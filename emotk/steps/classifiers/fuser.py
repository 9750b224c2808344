"""Fusion: one linear map from several classifiers' scores to probabilities, or to ratings."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, counted, excerpt, some
from emotk.models import fusion
from emotk.models.calm import CalmSpeech
from emotk.models.fusion import FusionSettings
from emotk.models.priors import parse_priors
from emotk.settings import Value
from emotk.steps.step import Inputs, Step
from emotk.steps.supervision import Supervision
from emotk.steps.training import Learned
from emotk.tables.concatenation import with_classes
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import DataKind
from emotk.tables.model_file import ModelKind
from emotk.tables.node import Node

log = logging.getLogger(__name__)
_LEAST_CALM_TALKERS = 20


def _scores_of(table: Table, classes: Sequence[str]) -> Iterator[Entry]:
    spellings = {name.casefold(): name for name in classes}
    own = tuple(spellings.get(name.casefold(), name) for name in table.lineage.classes)
    if sorted(own) != list(classes):
        raise EmotkError(
            f"{table.name} scores {some(table.lineage.classes, 20)}, but the fusion is of "
            f"{some(classes, 20)}."
        )
    for entry in table:
        if entry.values.ndim != 1 or not np.isfinite(entry.values).all():
            raise EmotkError(
                f"{table.name}: {entry.key} needs one finite score a class to be fused."
            )
        yield with_classes(entry, own, classes)


def calm_arrays(calm: CalmSpeech) -> dict[str, Floats]:
    arrays = {"calm_priors": calm.priors, "baseline": calm.baseline}
    return arrays if calm.cutoffs is None else arrays | {"cutoffs": calm.cutoffs}


def _stored_calm_speech(node: Node, name: str) -> CalmSpeech:
    classes = node.lineage.classes
    if name not in classes:
        raise node.damaged()
    priors, baseline = (node.array(each, len(classes)) for each in ("calm_priors", "baseline"))
    cutoffs = node.array("cutoffs", len(classes)) if "cutoffs" in node.arrays else None
    return CalmSpeech(classes.index(name), priors, baseline, cutoffs)


class Fuser(Step):
    kind, command, applied_by = ModelKind.FUSER, "fuse", "fuse"
    takes, gives = (DataKind.SCORES,), DataKind.SCORES

    def __init__(self, node: Node) -> None:
        options = dict(node.options)
        self._priors_text = str(options.pop("class-priors", ""))
        super().__init__(replace(node, options=options))
        classes = node.lineage.classes
        settings = node.settings(FusionSettings)
        self._method = settings.method
        self.gives_probabilities = self._method == "logistic" and not node.lineage.is_ratings
        if self._priors_text and not self.gives_probabilities:
            raise EmotkError(
                f"{node.name} is a regression, which gives no probabilities to set priors of."
            )
        self._matrix = node.array("matrix", len(node.inputs) * len(classes) + 1, len(classes))
        if not node.lineage.is_ratings:
            trained = node.array("priors", len(classes))
            priors = parse_priors(self._priors_text, classes) if self._priors_text else trained
            self.priors, self._odds = priors / priors.sum(), priors / trained
        self.calm = _stored_calm_speech(node, settings.calm_class) if settings.calm_class else None

    @property
    def cutoffs(self) -> dict[str, float]:
        """For each emotion, the ranking score from which a talker is flagged, if there is one."""
        if self.calm is None or self.calm.cutoffs is None:
            return {}
        found = dict(zip(self.node.lineage.classes, self.calm.cutoffs.tolist(), strict=True))
        del found[self.node.lineage.classes[self.calm.calm_class]]
        return found

    def applied_with(self) -> Mapping[str, Value]:
        return {"class-priors": self._priors_text} if self._priors_text else {}

    @classmethod
    def learn(
        cls, tables: Sequence[Table], settings: FusionSettings, truth: Supervision
    ) -> Learned:
        return Learned(_fitted_arrays(tables, truth, settings), truth.lineage())

    def checked(self, table: Table) -> Iterator[Entry]:
        return _scores_of(table, self.node.lineage.classes)

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        scores = np.array([[entry.values for entry in inputs] for inputs in batch], np.float64)
        if self.node.lineage.is_ratings:
            fused = fusion.combine_ratings(self._matrix, scores)
        else:
            fused = fusion.combine(self._matrix, scores, self._method, self._odds)
            # With no evidence in any stream, the constants alone must not pass for a decision.
            fused[~scores.any(axis=(1, 2))] = np.round(self.priors, 7)
        pairs = zip(batch, fused.astype(np.float32), strict=True)
        return [replace(inputs[0], values=row) for inputs, row in pairs]


def _calm_speech(
    truth: Supervision, name: str, priors: Floats, probabilities: Floats, speakers: Sequence[str]
) -> CalmSpeech:
    if name not in truth.names:
        raise EmotkError(f"--calm-class is {excerpt(name)}, not one of {some(truth.names, 20)}.")
    talkers = defaultdict(list)
    for key, speaker, row in zip(truth.keys, speakers, probabilities, strict=True):
        if truth.labels[key] == name and speaker:
            talkers[speaker].append(row)
    if len(talkers) < _LEAST_CALM_TALKERS:
        raise EmotkError(
            f"--calm-class needs {name} speech of {_LEAST_CALM_TALKERS} known speakers to measure "
            f"false alarms on, and has {len(talkers)}."
        )
    turns = list(map(np.array, talkers.values()))
    calm = CalmSpeech.of(truth.names.index(name), priors, np.concatenate(turns))
    return replace(calm, cutoffs=calm.cutoffs_for(turns))


def _fitted_arrays(
    tables: Sequence[Table], truth: Supervision, settings: FusionSettings
) -> dict[str, Any]:
    if odd := {*map(str.casefold, truth.names)} ^ {*map(str.casefold, tables[0].lineage.classes)}:
        raise EmotkError(f"the labels and {tables[0].name} do not both have {some(odd)}.")
    if truth.ratings and (settings.class_priors or settings.calm_class):
        raise EmotkError("ratings have no classes. Leave out --class-priors and --calm-class.")
    streams = [{e.key: e for e in _scores_of(t, truth.names)} for t in tables]
    scores = np.array(
        [[stream[key].values for stream in streams] for key in truth.keys], np.float64
    )
    arrays: dict[str, Any]
    if truth.ratings:
        arrays = {"matrix": fusion.fit_ratings(scores, truth.rating_matrix(), truth.weights())}
    else:
        classes = truth.class_indices()
        matrix = fusion.fit(scores, classes, settings, truth.weights())
        priors = np.bincount(classes, fusion.class_weights(classes, settings)).astype(float)
        if settings.class_priors:
            wanted = parse_priors(settings.class_priors, truth.names)
            matrix[-1] += np.log(wanted / priors)
            priors = wanted
        arrays = {"matrix": matrix, "priors": priors}
        fused = fusion.combine(matrix, scores, settings.method)
        if settings.calm_class:
            speakers = [streams[0][key].speaker for key in truth.keys]
            arrays |= calm_arrays(_calm_speech(truth, settings.calm_class, priors, fused, speakers))
        if settings.method == "logistic" and np.array_equal(fused.argmax(axis=1), classes):
            log.warning(
                "the training scores are never wrong, so probabilities will be too sure. "
                "Are they of held-out speakers?"
            )
    log.info("%s, %s", counted(len(streams), "stream"), counted(len(truth.keys), "utterance"))
    return arrays
