"""pool-feats: one vector an utterance, as statistics of its frames or as a MAP supervector."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk.errors import EmotkError
from emotk.features.pooling import PoolSettings, statistic_names, statistics
from emotk.models.gmm import accumulate
from emotk.models.map_adaptation import SupervectorSettings, supervector
from emotk.steps.inputs import as_matrix, fitted, frames_for, require_features
from emotk.steps.step import UNUSUAL, Inputs, Transform
from emotk.steps.ubm import identity_of, ubm_of
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import Lineage, difference, require_fit
from emotk.tables.model_file import ModelFile
from emotk.tables.training_set import Seen

KIND = "pool-feats"


def is_supervector(lineage: Lineage) -> bool:
    return any("ubm" in step.settings for step in lineage.steps)


def statistics_step(table: Table, has_gaps: bool, settings: PoolSettings) -> ModelFile:
    """Tables whose frames have gaps, such as the unvoiced ones, get columns for their rhythm."""
    require_features(table)
    columns = statistic_names(table.lineage.columns, has_gaps, settings)
    lineage = Lineage(table.lineage.steps, columns=columns).then(KIND, settings.as_options())
    return ModelFile(KIND, lineage, [table.lineage], Seen(), {})


def supervector_step(table: Table, ubm: ModelFile, settings: SupervectorSettings) -> ModelFile:
    require_features(table)
    require_fit(table.lineage, table.name, ubm.inputs[0], ubm.name, "trained")
    options = {**settings.as_options(), "ubm": identity_of(ubm_of(ubm))}
    gaussians = range(len(ubm_of(ubm).weights))
    columns = tuple(f"{name}_gaussian{at}" for at in gaussians for name in table.lineage.columns)
    lineage = Lineage(ubm.lineage.steps, columns=columns).then(KIND, options, [table.lineage])
    return replace(ubm, kind=KIND, lineage=lineage, inputs=[table.lineage])


def frames_of_ubm(tables: Sequence[Table], ubm: ModelFile) -> int:
    """The place of the table that was made as the UBM's training frames were."""
    for at, table in enumerate(tables):
        if table.lineage.timing and not difference(table.lineage, ubm.inputs[0]):
            return at
    raise EmotkError(f"no table has the frames of {ubm.name}. Give them, or run pool-feats --ubm.")


def least_fit(steps: Sequence[ModelFile], table: Table) -> tuple[str, float]:
    """The identity of a table's UBM, and the fit that new speech seldom falls under.

    That is two interquartile ranges under the lower quartile of the log-likelihood a frame.
    """
    for step in (each for each in steps if each.kind == KIND and is_supervector(each.lineage)):
        if not difference(table.lineage, step.inputs[0]):
            ubm = ubm_of(step)
            entries = frames_for(step, ubm.means.shape[1], table)
            gathered = (accumulate(ubm, entry.values) for entry in entries)
            fits = [each.log_likelihood / each.frames for each in gathered if each.frames]
            lower, upper = np.quantile(fits, [0.25, 0.75])
            return identity_of(ubm), float(lower - 2 * (upper - lower))
    raise EmotkError(f"{table.name} was not made as the frames of any of the supervectors were.")


class Pool(Transform):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        options = dict(file.lineage.steps[-1].settings)
        self._ubm = ubm_of(file) if options.pop("ubm", None) else None
        self._settings: Any = (SupervectorSettings if self._ubm else PoolSettings).from_options(
            options
        )
        # From pack-model --feats: the log-likelihood a frame under which audio is unusual.
        self._least_fit = file.array("least_fit", 1)[0] if "least_fit" in file.arrays else -1e30
        self.detects_novelty = "least_fit" in file.arrays

    @classmethod
    def inputs_of(cls, lineage: Lineage) -> list[Lineage]:
        """A supervector's earlier steps are its UBM's, which end with train-ubm."""
        if "ubm" not in lineage.steps[-1].settings:
            return super().inputs_of(lineage)
        return list(lineage.steps[-1].inputs) or [Lineage(lineage.steps[:-2])]

    @classmethod
    def is_complete(cls, file: ModelFile) -> bool:
        return bool(file.arrays) or "ubm" not in file.lineage.steps[-1].settings

    def _pool(self, entry: Entry) -> Entry:
        if self._ubm is None:
            values = statistics(as_matrix(entry).values, entry.frames, self._settings)
            return replace(entry, values=values, frames=None)
        frames = fitted(entry, self._ubm.means.shape[1], self.file).values
        gathered = accumulate(self._ubm, frames)
        is_unusual = gathered.log_likelihood < gathered.frames * self._least_fit
        values = supervector(self._ubm, gathered, self._settings)
        notes = (UNUSUAL,) if is_unusual else ()
        return replace(entry, values=values, frames=None, notes=notes)

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        return [self._pool(entry) for (entry,) in batch]
