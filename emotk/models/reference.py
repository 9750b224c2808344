"""Ridge regression on several corpora, each mean-normalised on a reference class.

Where one corpus is acted and another is all neutral, a classifier learns to tell the corpora apart,
and then calls any unfamiliar voice neutral. A class that every corpus has measures the corpus's
offset. With μ_c and μ_s the means of that class in a vector's corpus and for its speaker, and μ
the mean of all μ_c, training sees

    x - (μ_c - μ) + (k - 1) (μ_s - μ_c)

So the corpus predicts nothing, and differences between speakers seem k times as large as they are,
which makes the classifier rely on them less. New audio is scored as it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Booleans, Floats, Integers, Rows
from emotk.models import ridge
from emotk.models.held_out import balanced_weights, best_held_out
from emotk.models.linear import apply

_CHUNK_ROWS = 512


def _chunks(places: Integers) -> list[Integers]:
    return np.array_split(places, len(places) // _CHUNK_ROWS + 1)


@dataclass(frozen=True)
class ReferenceProblem:
    """The arrays have a value for each row. Each speaker lies within one corpus."""

    rows: Rows
    width: int
    truth: Integers
    is_reference: Booleans
    corpora: Integers
    speakers: Integers
    speaker_stretch: float

    def _shifts(self, places: Integers) -> Floats:
        """What is added to each speaker's vectors, from the rows at `places` alone."""
        places, count = places[self.is_reference[places]], self.speakers.max() + 1
        sums = np.zeros((count, self.width))
        for chunk in _chunks(places):
            for speaker, row in zip(self.speakers[chunk], self.rows(chunk), strict=True):
                sums[speaker] += row
        sizes = np.bincount(self.speakers[places], minlength=count)
        shifts, means = np.zeros_like(sums), []
        for corpus in np.unique(self.corpora[places]):
            own = np.unique(self.speakers[self.corpora == corpus])
            means.append((own, mean := sums[own].sum(axis=0) / sizes[own].sum()))
            with_reference = own[sizes[own] > 0]
            speaker_means = sums[with_reference] / sizes[with_reference, None]
            shifts[with_reference] = (self.speaker_stretch - 1) * (speaker_means - mean)
        centre = np.mean([mean for _, mean in means], axis=0)
        for own, mean in means:
            shifts[own] -= mean - centre
        return shifts.astype(np.float32)

    def _weights(self) -> Floats:
        """Each class of each corpus weighs the same."""
        return balanced_weights(self.corpora * (self.truth.max() + 1) + self.truth)

    def _solve(self, places: Integers, targets: Floats, penalties: Sequence[float]) -> Floats:
        shifts = self._shifts(places)

        def shifted(at: Integers) -> Floats:
            return self.rows(places[at]) + shifts[self.speakers[places[at]]]

        return ridge.solve(shifted, targets[places], self.width, self._weights()[places], penalties)

    def fit(self, folds: Integers, penalties: Sequence[float]) -> ridge.Fit:
        """Each fold is refitted, since its held-out vectors must be scored without their shifts."""
        targets = ridge.class_targets(self.truth)
        outputs = np.empty((len(penalties), *targets.shape))
        for fold in np.unique(folds):
            weights = self._solve(np.flatnonzero(folds != fold), targets, penalties)
            for chunk in _chunks(np.flatnonzero(folds == fold)):
                outputs[:, chunk] = [apply(each, self.rows(chunk)) for each in weights]
        best = best_held_out(outputs, targets, self._weights())
        (final,) = self._solve(np.arange(len(folds)), targets, [penalties[best]])
        # Centred so that 0 favours no class, since the scores of unusual audio are shrunk to 0.
        mean = balanced_weights(self.truth) @ outputs[best]
        final[-1] -= mean
        return ridge.Fit(final, penalties[best], outputs[best] - mean)
