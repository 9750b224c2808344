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
from emotk.models.linear import LinearSettings, Moments, Scaler
from emotk.models.novelty import Novelty
from emotk.parallel import batches
from emotk.steps.inputs import names_of
from emotk.steps.step import UNUSUAL, Inputs, Operator
from emotk.steps.supervision import Supervision, Trained
from emotk.steps.transforms.pool_feats import is_supervector
from emotk.tables.entry import Entry, Table
from emotk.tables.formats import hdf5
from emotk.tables.model_file import ModelFile
from emotk.tables.spool import Extent, Spool
from emotk.tables.training_set import Seen

log = logging.getLogger(__name__)
KIND = "linear"
ADAPTED_RESIDUAL = "adapted_residual"
"""adapt-model's wider limit of usual audio. The trained one stays, so that it can start again."""
_CHUNK_VALUES = 2**18
_EMPTY = -1
_NO_VALUES = np.empty(0, np.float32)


def _vectors_of(table: Table) -> Iterator[Entry]:
    if table.lineage.classes:
        raise EmotkError(f"{table.name} holds scores, but features were expected. See fuse.")
    for entry in table:
        if entry.values.ndim == 2 and len(entry.values) > 1:
            raise EmotkError(
                f"{table.name} holds frames, not one vector an utterance. Run pool-feats."
            )
        yield entry


class Linear(Operator):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        self.widths = [int(each) for each in file.array("widths", len(file.inputs))]
        if min(self.widths) < 1:
            raise hdf5.damaged(file.name)
        width = sum(self.widths)
        self.scaler = Scaler(*(file.array(name, width) for name in ("mean", "deviation", "gain")))
        self.weights = file.array("weights", width + 1, len(file.lineage.classes))
        self.needs_speakers = file.settings(LinearSettings).speaker_norm
        self.novelty = None
        if "components" in file.arrays:  # models of format 1 have none
            limit = ADAPTED_RESIDUAL if ADAPTED_RESIDUAL in file.arrays else "usual_residual"
            self.novelty = Novelty(
                file.array("centre", width),
                file.array("components", None, width),
                file.array(limit, 1),
            )
            self.detects_novelty = True

    def widened(self, scaled: Floats) -> ModelFile:
        """This step, with full trust in audio like these scaled vectors."""
        if self.novelty is None:
            return self.file
        residual = self.novelty.widened(scaled).usual_residual
        return replace(self.file, arrays={**self.file.arrays, ADAPTED_RESIDUAL: residual})

    def screen(self, table: Table) -> Iterator[Entry]:
        return _vectors_of(table)

    def joined(self, batch: Sequence[Inputs]) -> Floats:
        """Each utterance's vectors end to end, with NaN for any that is empty."""
        for inputs in batch:
            for number, (entry, width) in enumerate(zip(inputs, self.widths, strict=True), 1):
                if entry.values.size not in (0, width):
                    raise EmotkError(
                        f"{entry.key} has {entry.values.size} values a vector in input {number}, "
                        f"but {self.file.name} wants {width}."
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
        trust = self.novelty.trust(scaled) if self.novelty else np.ones(len(batch))
        if not self.file.lineage.is_ratings:
            scores *= trust[:, None]
            scores[~scaled.any(axis=1)] = 0  # no evidence for any class
        notes = [(UNUSUAL,) if each < novelty.UNUSUAL_TRUST else () for each in trust]
        return [
            replace(inputs[0], values=row, frames=None, notes=own)
            for inputs, row, own in zip(batch, scores.astype(np.float32), notes, strict=True)
        ]


class _TrainingVectors(ExitStack):
    """The vectors of several tables, kept on disk and read by their place among `keys`."""

    def __init__(self, tables: Sequence[Table], keys: Sequence[str]) -> None:
        super().__init__()
        self.seen, self._keys = Seen(), keys
        self._spools = [self.enter_context(Spool()) for _ in tables]
        entries: dict[str, Entry] = {}
        places = {key: at for at, key in enumerate(keys)}
        self._rows = np.full((len(tables), len(keys)), _EMPTY)
        for table, spool, rows in zip(tables, self._spools, self._rows, strict=True):
            for entry in self.seen.adding(_vectors_of(table)):
                if entry.values.size:
                    rows[places[entry.key]] = spool.append(entry.values.reshape(1, -1)).first
                if entry.key not in entries:
                    entries[entry.key] = replace(entry, values=_NO_VALUES, frames=None)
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


def train(tables: Sequence[Table], truth: Supervision, settings: LinearSettings) -> Trained:
    from emotk.models import ridge
    from emotk.models.reference import ReferenceProblem

    originals = [truth.originals.get(key, key) for key in truth.keys]
    groups = np.unique(originals, return_inverse=True)[1]
    stretch = 1.0 if truth.ratings or len(set(originals)) == len(groups) else settings.copy_stretch
    with Spool() as spool:
        with _TrainingVectors(tables, truth.keys) as vectors:
            moments = Moments.of(vectors.chunks(range(len(truth.keys))))
            keeps_scale = [is_supervector(table.lineage) for table in tables]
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
            fit = ridge.fit_classes(rows, truth.class_indices(), *problem)
    # A group lies in one fold, so its outputs are stretched just as its vectors were.
    fit = replace(fit, held_out=linear.stretched(fit.held_out, groups, 1 / stretch))
    log.info("%s dimensions, penalty %g", f"{width:,}", fit.penalty)
    inputs = [table.lineage for table in tables]
    lineage = truth.lineage().then("train-linear", settings.as_options(), inputs).outline()
    arrays = {**vars(scaler), "weights": fit.weights, "widths": np.array(vectors.widths)}
    file = ModelFile(KIND, lineage, inputs, vectors.seen, arrays | vars(limits), names_of(tables))
    return truth.trained(file, vectors.entries, fit.held_out)
