"""The correction that adaptation applies to a classifier's logits z, given the input vector x.

A class that was not relearned has its probability under softmax(z + old_offsets). The relearned
classes divide the rest in proportion to softmax(z · mixing + x · slopes + offsets).
"""

from dataclasses import dataclass

import numpy as np

from emotk.arrays import Booleans, Floats
from emotk.models.linear import log_softmax

_MIN_PROBABILITY = 1e-30
_LOGITS_A_UNIT = 5.0
"""Roughly turns a least-squares fit to class indicators into logits."""


def as_logits(scores: Floats, are_probabilities: bool) -> Floats:
    values = scores.astype(np.float64)
    if are_probabilities:
        return log_softmax(np.log(values.clip(_MIN_PROBABILITY)))
    return log_softmax(_LOGITS_A_UNIT * values)


@dataclass(frozen=True)
class LinearMap:
    """New logits are old logits · mixing + vector · slopes + offsets."""

    mixing: Floats
    slopes: Floats
    offsets: Floats


@dataclass(frozen=True)
class Correction:
    old_offsets: Floats
    mixing: Floats
    """Shaped (old classes, new classes)."""
    offsets: Floats
    is_learned: Booleans
    """For each new class. Unless all are learned, the classes are the old ones."""

    @staticmethod
    def of_offsets(old_offsets: Floats) -> "Correction":
        count = len(old_offsets)
        return Correction(old_offsets, np.eye(count), old_offsets, np.ones(count, bool))

    def log_posteriors(self, old_logits: Floats, vector_terms: Floats | float) -> Floats:
        learned = old_logits @ self.mixing + vector_terms + self.offsets
        return with_kept_classes(old_logits + self.old_offsets, learned, self.is_learned)


def with_kept_classes(old_logits: Floats, new_logits: Floats, is_learned: Booleans) -> Floats:
    """The old log posteriors, with the learned classes' total redivided by `new_logits`."""
    if is_learned.all():
        return log_softmax(new_logits)
    result = log_softmax(old_logits)
    total = np.logaddexp.reduce(result[:, is_learned], axis=1, keepdims=True)
    result[:, is_learned] = total + log_softmax(new_logits[:, is_learned])
    return result
