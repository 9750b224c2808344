"""What adapt-model puts after an old model: a correction of its scores.

The first input is the old model's output, and any others are linear maps of its classifiers'
vectors. The result is a log posterior for each class, under the new model's priors.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk.models.correction import Correction, as_logits
from emotk.steps.step import Inputs, Operator
from emotk.tables.entry import Entry
from emotk.tables.model_file import ModelFile

KIND = "adapt-model"


class Corrector(Operator):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        old, new = len(file.inputs[0].classes), len(file.lineage.classes)
        self._takes_probabilities = bool(file.array("takes_probabilities", 1)[0])
        self._correction = Correction(
            file.array("old_offsets", old),
            file.array("mixing", old, new),
            file.array("offsets", new),
            file.array("is_learned", new).astype(bool),
        )

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        old = as_logits(np.array([each[0].values for each in batch]), self._takes_probabilities)
        if len(self.file.inputs) == 1:
            scores = self._correction.log_posteriors(old, 0.0)
        else:
            terms = np.array([[entry.values for entry in each[1:]] for each in batch])
            scores = self._correction.log_posteriors(old, terms.sum(axis=1))
            scores[~terms.any(axis=(1, 2))] = 0  # no evidence for any class
        pairs = zip(batch, scores.astype(np.float32), strict=True)
        return [replace(inputs[0], values=row) for inputs, row in pairs]
