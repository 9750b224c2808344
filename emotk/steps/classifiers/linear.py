"""Ridge regression on one or more vectors an utterance: a classifier, or a regressor of ratings."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from emotk.arrays import Booleans, Floats, Integers, Rows
from emotk.errors import EmotkError, excerpt, some
from emotk.models import linear, novelty
from emotk.models.linear import LinearSettings, Scaler
from emotk.models.novelty import Novelty
from emotk.parallel import batches
from emotk.steps.step import Inputs, Step
from emotk.steps.supervision import Supervision
from emotk.steps.training import Learned
from emotk.tables.entry import NO_VALUES, Entry, Table
from emotk.tables.lineage import DataKind
from emotk.tables.node import Node
from emotk.tables.spool import Extent, Spool

log = logging.getLogger(__name__)
UNUSUAL = "unlike the training audio"
ADAPTED_RESIDUAL = "adapted_residual"
"""adapt-model's wider limit of usual audio. The trained one stays, so that it can start again."""
_CHUNK_VALUES = 2**18
_EMPTY = -1


def _vectors_of(table: Table) -> Iterator[Entry]:
    """Lineage cannot say that another tool's table holds vectors, so each entry is checked."""
    for entry in table:
        if entry.values.ndim == 2 and len(entry.values) > 1:
            raise EmotkError(
                f"{table.name} holds frames, not one vector an utterance. Run pool-feats."
            )
        yield entry


class Linear(Step):
    kind, command = "linear", "train-linear"
    takes, gives = (DataKind.VECTORS,), DataKind.SCORES

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.widths = [int(each) for each in node.array("widths", len(node.inputs))]
        if min(self.widths) < 1:
            raise node.damaged()
        width = sum(self.widths)
        self.scaler = Scaler(*(node.array(name, width) for name in ("mean", "deviation", "gain")))
        self.weights = node.array("weights", width + 1, len(node.lineage.classes))
        self.needs_speakers = node.settings(LinearSettings).speaker_norm
        self.novelty = None
        if "components" in node.arrays:  # models of format 1 have none
            limit = ADAPTED_RESIDUAL if ADAPTED_RESIDUAL in node.arrays else "usual_residual"
            self.novelty = Novelty(
                node.array("centre", width),
                node.array("components", None, width),
                node.array(limit, 1),
            )

    @classmethod
    def learn(
        cls, tables: Sequence[Table], settings: LinearSettings, truth: Supervision
    ) -> Learned:
        return _learn(tables, truth, settings)

    def widened(self, scaled: Floats) -> Node:
        """This step, taking audio like these scaled vectors for usual too."""
        if self.novelty is None:
            return self.node
        residual = self.novelty.widened(scaled).usual_residual
        return replace(self.node, arrays={**self.node.arrays, ADAPTED_RESIDUAL: residual})

    def checked(self, table: Table) -> Iterator[Entry]:
        return _vectors_of(table)

    def joined(self, batch: Sequence[Inputs]) -> Floats:
        """Each utterance's vectors end to end, with NaN for any that is empty."""
        for inputs in batch:
            for number, (entry, width) in enumerate(zip(inputs, self.widths, strict=True), 1):
                if entry.values.size not in (0, width):
                    raise EmotkError(
                        f"{entry.key} has {entry.values.size} values a vector in input {number}, "
                        f"but {self.node.name} wants {width}."
                    )
        return np.stack(
            [linear.join([e.values.ravel() for e in row], self.widths) for row in batch]
        )

    def enrol(self, utterances: Iterable[Inputs]) -> Floats:
        chunks = batches(utterances, lambda _: sum(self.widths), _CHUNK_VALUES)
        return self.scaler.speaker_norm(map(self.joined, chunks))

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        scaled = self.scaler(self.joined(batch), [norm] * len(batch) if self.needs_speakers else ())
        scores = linear.apply(self.weights, scaled)
        shrinkage = self.novelty.shrinkage(scaled) if self.novelty else np.ones(len(batch))
        if not self.node.lineage.is_ratings:
            scores *= shrinkage[:, None]
            scores[~scaled.any(axis=1)] = 0  # no evidence for any class
        notes = [(UNUSUAL,) if each < novelty.NOTABLE_SHRINKAGE else () for each in shrinkage]
        return [
            replace(inputs[0], values=row, frames=None, notes=own)
            for inputs, row, own in zip(batch, scores.astype(np.float32), notes, strict=True)
        ]


class _TrainingVectors(ExitStack):
    """The vectors of several tables, kept on disk and read by their place among `keys`."""

    def __init__(self, tables: Sequence[Table], keys: Sequence[str]) -> None:
        super().__init__()
        self._keys = keys
        self._spools = [self.enter_context(Spool()) for _ in tables]
        entries: dict[str, Entry] = {}
        places = {key: at for at, key in enumerate(keys)}
        self._rows = np.full((len(tables), len(keys)), _EMPTY)
        for table, spool, rows in zip(tables, self._spools, self._rows, strict=True):
            for entry in _vectors_of(table):
                if entry.values.size:
                    rows[places[entry.key]] = spool.append(entry.values.reshape(1, -1)).first
                if entry.key not in entries:
                    entries[entry.key] = replace(entry, values=NO_VALUES, frames=None)
                entries[entry.key].require_same_audio(entry, table.name)
            if not spool.width:
                raise EmotkError(f"all vectors in {table.name} are empty. Check the audio.")
        self.entries = [entries[key] for key in keys]
        self.widths = [spool.width for spool in self._spools]

    def read(self, places: Sequence[int] | Integers) -> Floats:
        """The vectors end to end, with NaN for any that is empty."""
        joined, first = np.empty((len(places), sum(self.widths)), np.float32), 0
        for spool, rows in zip(self._spools, self._rows[:, places].tolist(), strict=True):
            for vector, row in zip(joined[:, None, first : first + spool.width], rows, strict=True):
                if row == _EMPTY:
                    vector[:] = np.nan
                else:
                    spool.read_into(vector, row)
            first += spool.width
        return joined

    def chunks(self, places: Iterable[int]) -> Iterator[Floats]:
        return map(self.read, batches(places, lambda _: sum(self.widths), _CHUNK_VALUES))

    def speaker_norms(self, scaler: Scaler) -> list[Floats]:
        """For each utterance, the norm of its speaker."""
        members = defaultdict(list)
        for at, entry in enumerate(self.entries):
            members[entry.speaker].append(at)
        if unknown := [self._keys[at] for at in members.get("", ())]:
            raise EmotkError(
                f"--speaker-norm needs the speaker of {some(unknown)}. Give --utt2spk."
            )
        norms = {name: scaler.speaker_norm(self.chunks(own)) for name, own in members.items()}
        return [norms[entry.speaker] for entry in self.entries]


def _spooled(rows: Rows, groups: Integers, stretch: float, width: int, spool: Spool) -> Rows:
    """Prepare each row once, as the solver reads it several times. Groups are stretched whole."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.cumsum(np.bincount(groups))[:-1])
    for batch in map(np.concatenate, batches(members, lambda own: len(own) * width, _CHUNK_VALUES)):
        spool.append(linear.stretched(rows(batch), groups[batch], stretch))
    firsts = np.argsort(order)
    return lambda places: next(spool.chunks([Extent(at, 1) for at in firsts[places]], len(places)))


def _reference_groups(
    truth: Supervision, entries: Sequence[Entry], settings: LinearSettings
) -> tuple[Booleans, Integers, Integers]:
    """For each utterance: whether it has the reference class, its corpus, and its speaker."""
    name, corpora = settings.reference_class, [truth.corpora.get(key, "") for key in truth.keys]
    is_reference = np.array([truth.labels.get(key) == name for key in truth.keys])
    if lacking := set(corpora) - set(compress(corpora, is_reference)):
        where = f" of {some(lacking)}" if any(lacking) else ""
        raise EmotkError(f"no utterance{where} has the --reference-class, {excerpt(name)}.")
    if settings.speaker_stretch != 1 and (unknown := [e.key for e in entries if not e.speaker]):
        raise EmotkError(f"--speaker-stretch needs the speaker of {some(unknown)}. Give --utt2spk.")
    speakers = [f"{corpus} {each.speaker}" for corpus, each in zip(corpora, entries, strict=True)]
    by_corpus, by_speaker = (np.unique(e, return_inverse=True)[1] for e in (corpora, speakers))
    return is_reference, by_corpus, by_speaker


def _learn(tables: Sequence[Table], truth: Supervision, settings: LinearSettings) -> Learned:
    from emotk.models import ridge
    from emotk.models.reference import ReferenceProblem

    originals = [truth.originals.get(key, key) for key in truth.keys]
    groups = np.unique(originals, return_inverse=True)[1]
    stretch = 1.0 if truth.ratings or len(set(originals)) == len(groups) else settings.copy_stretch
    with Spool() as spool:
        with _TrainingVectors(tables, truth.keys) as vectors:
            moments = linear.moments_of(vectors.chunks(range(len(truth.keys))))
            keeps_scale = [table.lineage.keeps_scale for table in tables]
            scaler, width = Scaler.fit(moments, vectors.widths, keeps_scale), sum(vectors.widths)
            norms = vectors.speaker_norms(scaler) if settings.speaker_norm else []

            def scaled(places: Integers) -> Floats:
                return scaler(vectors.read(places), [norms[at] for at in places] if norms else ())

            folds = truth.folds(vectors.entries)
            sample = novelty.sample_of(folds)
            limits = Novelty.fit(scaled(sample), folds[sample])
            rows = _spooled(scaled, groups, stretch, width, spool)
        penalties = [settings.penalty] if settings.penalty else ridge.PENALTIES
        problem = width, truth.weights(), folds, penalties
        if settings.reference_class:
            members = _reference_groups(truth, vectors.entries, settings)
            fit = ReferenceProblem(
                rows, width, truth.class_indices(), *members, settings.speaker_stretch
            ).fit(folds, penalties)
        elif truth.ratings:
            fit = ridge.fit_ratings(rows, truth.rating_matrix(), *problem)
        else:
            fit = ridge.fit(rows, ridge.class_targets(truth.class_indices()), *problem)
    # A group lies in one fold, so its outputs are stretched just as its vectors were.
    fit = replace(fit, held_out=linear.stretched(fit.held_out, groups, 1 / stretch))
    log.info("%s dimensions, penalty %g", f"{width:,}", fit.penalty)
    arrays = {**vars(scaler), "weights": fit.weights, "widths": np.array(vectors.widths)}
    held_out = truth.held_out(vectors.entries, fit.held_out)
    return Learned(arrays | vars(limits), truth.lineage(), held_out=held_out)
