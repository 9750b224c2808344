"""What a trainer is told about its utterances: labels or ratings, speakers, copies and corpora."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from emotk import files
from emotk.arrays import Floats, Integers
from emotk.data.ratings import read_ratings, target_names
from emotk.data.speakers import originals_beside, read_speakers, speakers_beside
from emotk.errors import EmotkError
from emotk.models.held_out import balanced_weights, inner_folds
from emotk.tables.entry import Entry, Table
from emotk.tables.io import read_table
from emotk.tables.lineage import Lineage
from emotk.tables.text.lists import is_present, read_labels, read_list, require_classes

log = logging.getLogger(__name__)
_LEAST_RATINGS = 4


def with_speakers(table: Table, utt2spk: str | None) -> Table:
    """Take the entries' speakers from `utt2spk`, if it is given."""
    if utt2spk is None:
        return table
    speakers = read_speakers(utt2spk)

    def named(entry: Entry) -> Entry:
        if entry.key not in speakers:
            raise EmotkError(f"{utt2spk} has no speaker for {entry.key}.")
        return replace(entry, speaker=speakers[entry.key])

    return replace(table, entries=map(named, table))


@dataclass(frozen=True)
class Supervision:
    """Arrays have a row for each of `keys`."""

    names: tuple[str, ...]
    """The classes, or the targets of regression, sorted."""
    labels: Mapping[str, str] = field(default_factory=dict)
    ratings: Mapping[str, Floats] = field(default_factory=dict)
    speakers: Mapping[str, str] = field(default_factory=dict)
    """For tables that carry none, as those of other tools do."""
    originals: Mapping[str, str] = field(default_factory=dict)
    """Kaldi's utt2uniq: the utterance that each is a copy of."""
    corpora: Mapping[str, str] = field(default_factory=dict)
    utt2spk: str | None = None
    """A list of speakers that overrides all others."""

    @cached_property
    def keys(self) -> list[str]:
        return sorted(self.labels or self.ratings)

    def lineage(self) -> Lineage:
        """Names the columns of the scores that a model of this will give."""
        return Lineage(classes=self.names, is_ratings=bool(self.ratings))

    def complete(self, table: Table) -> Table:
        """Give the entries their speakers."""
        entries = (
            e if e.speaker else replace(e, speaker=self.speakers.get(e.key, "")) for e in table
        )
        return with_speakers(replace(table, entries=entries), self.utt2spk)

    def read(self, specifier: str) -> Table:
        """The training utterances of a table."""
        return self.complete(read_table(specifier, self.labels or self.ratings))

    def class_indices(self) -> Integers:
        places = {name: at for at, name in enumerate(self.names)}
        return np.array([places[self.labels[key]] for key in self.keys])

    def rating_matrix(self) -> Floats:
        """Shaped (utterances, targets), with NaN where a rating is missing."""
        return np.array([self.ratings[key] for key in self.keys])

    def weights(self) -> Floats:
        """They sum to 1. Classes weigh alike, and within a class so do corpora."""
        corpora = np.unique([self.corpora.get(k, "") for k in self.keys], return_inverse=True)[1]
        classes = self.class_indices() if self.labels else np.zeros(len(corpora), int)
        weights = balanced_weights(classes * (corpora.max() + 1) + corpora)
        weights /= np.bincount(classes, weights)[classes] * (classes.max() + 1)
        return weights

    def folds(self, entries: Sequence[Entry]) -> Integers:
        """Inner folds, which keep a speaker whole, and a copy with its original."""
        return inner_folds(
            [entry.speaker for entry in entries],
            [self.labels[key] for key in self.keys] if self.labels else None,
            [self.originals.get(key, key) for key in self.keys],
        )

    def held_out(self, entries: Sequence[Entry], held_out: Floats) -> Iterator[Entry]:
        """The entries with their held-out scores, whose recall is logged."""
        if self.labels:
            truth = self.class_indices()
            recall = balanced_weights(truth) @ (held_out.argmax(axis=1) == truth)
            log.info(
                "%s utterances; average recall %.3f on held-out folds", f"{len(truth):,}", recall
            )
        rows = zip(entries, held_out.astype(np.float32), strict=True)
        return (replace(entry, values=row, symbols=()) for entry, row in rows)


def read_supervision(
    path: str, utt2spk: str | None = None, target: str | None = None
) -> Supervision:
    """Read an utt2label, or with `target` a data directory's ratings, and the lists beside them."""
    if target:
        names = target_names(target)
        truth = Supervision(names, ratings=read_ratings(path, names))
        for at, name in enumerate(names):
            known = [each[at] for each in truth.ratings.values() if not np.isnan(each[at])]
            if len(known) < _LEAST_RATINGS or len(set(known)) < 2:
                raise EmotkError(f"{path} needs {_LEAST_RATINGS} ratings of {name}, not all alike.")
        beside = Path(path, "utt2label")
    else:
        labels, beside = read_labels(path), Path(path)
        truth = Supervision(require_classes(labels.values(), path), labels)
    if path == "-" or files.is_stream(beside):
        return replace(truth, utt2spk=utt2spk)
    corpora = beside.with_name("utt2corpus")
    return replace(
        truth,
        speakers=speakers_beside(beside, truth.keys),
        originals=originals_beside(beside, truth.keys),
        corpora=read_list(corpora) if is_present(corpora) else {},
        utt2spk=utt2spk,
    )
