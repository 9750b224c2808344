"""Several tables of vectors, joined by key and kept on disk; and linear models in model files."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, some
from emotk.models import linear
from emotk.tables import hdf5
from emotk.tables.entry import NO_FINGERPRINT, Entry, Table
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import ModelFile
from emotk.tables.spool import Spool

_CHUNK_VALUES = 2**21
_NOTHING = np.empty(0, np.float32)


def is_supervector(lineage: Lineage) -> bool:
    return any("ubm" in step.settings for step in lineage.steps)


class Vectors(ExitStack):
    """`entries` has no values; each has the highest `in_training` of its vectors."""

    def __init__(self, tables: Sequence[Table]) -> None:
        super().__init__()
        self.entries: dict[str, Entry] = {}
        self._spools = [self.enter_context(Spool()) for _ in tables]
        for table, spool in zip(tables, self._spools, strict=True):
            for entry in table:
                if table.lineage.classes or (entry.values.ndim == 2 and len(entry.values) > 1):
                    raise EmotkError(
                        f"{table.name} does not hold one vector an utterance. Run pool-feats."
                    )
                spool.add(
                    entry.key, entry.values.reshape(min(entry.values.size, 1), entry.values.size)
                )
                known = self.entries.get(entry.key, entry)
                if len({known.fingerprint, entry.fingerprint} - {NO_FINGERPRINT}) > 1:
                    raise EmotkError(
                        f"{entry.key} is from other audio in {table.name} than before it."
                    )
                mark = max(known.in_training, entry.in_training)
                self.entries[entry.key] = replace(
                    known, values=_NOTHING, frames=None, in_training=mark
                )
        for table, spool in zip(tables, self._spools, strict=True):
            if missing := self.entries.keys() - spool.groups[None].keys():
                raise EmotkError(
                    f"{table.name} has no entry for {some(missing)}, as the others do."
                )
        self.widths = [spool.width for spool in self._spools]

    def read(self, keys: Sequence[str]) -> Floats:
        rows = np.empty((len(keys), sum(self.widths)), np.float32)
        for row, key in zip(rows, keys, strict=True):
            row[:] = linear.join(
                [s.read(s.groups[None][key]).ravel() for s in self._spools], self.widths
            )
        return rows

    def in_chunks(self, keys: Sequence[str]) -> Iterator[Sequence[str]]:
        size = _CHUNK_VALUES // max(sum(self.widths), 1) + 1
        return (keys[first : first + size] for first in range(0, len(keys), size))

    def speaker_norms(self, scaler: linear.Scaler) -> dict[str, Floats]:
        by_speaker: dict[str, list[str]] = {}
        for key in sorted(self.entries):
            by_speaker.setdefault(self.entries[key].speaker, []).append(key)
        if "" in by_speaker:
            raise EmotkError(
                f"speaker normalisation needs the speaker of {some(by_speaker[''])}. "
                "Extract features from a data directory with an utt2spk."
            )
        return {
            speaker: scaler.speaker_norm(map(self.read, self.in_chunks(keys)))
            for speaker, keys in by_speaker.items()
        }

    def scaled(
        self, keys: Sequence[str], scaler: linear.Scaler, norms: dict[str, Floats]
    ) -> Floats:
        return scaler(self.read(keys), [self.entries[key].speaker for key in keys], norms)


@dataclass(frozen=True)
class LinearModel:
    widths: list[int]
    scaler: linear.Scaler
    weights: Floats
    speaker_norm: bool

    def arrays(self) -> dict[str, Floats]:
        return {**vars(self.scaler), "weights": self.weights, "widths": np.array(self.widths)}

    @staticmethod
    def of(model: ModelFile) -> "LinearModel":
        widths = [int(each) for each in model.array("widths", len(model.inputs))]
        if min(widths) < 1:
            raise hdf5.damaged(model.name)
        scaler = linear.Scaler(
            *(model.array(n, sum(widths)) for n in ("mean", "deviation", "gain"))
        )
        weights = model.array("weights", sum(widths) + 1, len(model.lineage.classes))
        return LinearModel(
            widths, scaler, weights, model.settings(linear.LinearSettings).speaker_norm
        )
