"""What adapt-model puts after an old model: a correction of its scores.

The first input is the old model's output, and any others are linear maps of its classifiers'
vectors. The result is a log posterior for each class, under the new model's priors.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk.models.correction import Correction, as_logits
from emotk.steps.step import Inputs, Step
from emotk.tables.entry import Entry
from emotk.tables.lineage import DataKind
from emotk.tables.node import Node


class Corrector(Step):
    kind, command = "correction", "adapt-model"
    takes, gives = (DataKind.SCORES,), DataKind.SCORES

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        old, new = len(node.inputs[0].lineage.classes), len(node.lineage.classes)
        self._takes_probabilities = bool(node.array("takes_probabilities", 1)[0])
        self._correction = Correction(
            node.array("old_offsets", old),
            node.array("mixing", old, new),
            node.array("offsets", new),
            node.array("is_learned", new).astype(bool),
        )

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        old = as_logits(np.array([each[0].values for each in batch]), self._takes_probabilities)
        if len(self.node.inputs) == 1:
            scores = self._correction.log_posteriors(old, 0.0)
        else:
            terms = np.array([[entry.values for entry in each[1:]] for each in batch])
            scores = self._correction.log_posteriors(old, terms.sum(axis=1))
            scores[~terms.any(axis=(1, 2))] = 0  # no evidence for any class
        pairs = zip(batch, scores.astype(np.float32), strict=True)
        return [replace(inputs[0], values=row) for inputs, row in pairs]
