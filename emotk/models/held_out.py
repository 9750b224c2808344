"""Inner folds: which training utterances to hold out together."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from emotk.arrays import Integers

MOST_FOLDS = 10


def inner_folds(speakers: Sequence[str], classes: Sequence[str]) -> Integers:
    """A fold for each utterance, given in key order. Speakers stay whole, and folds are even.

    With one speaker, or none known, each class's utterances are dealt out in turn.
    """
    sizes = Counter(speakers)
    if len(sizes) < 2 or "" in sizes:
        return np.argsort(np.argsort(classes, kind="stable")) % min(MOST_FOLDS, len(classes))
    filled = [0] * min(MOST_FOLDS, len(sizes))
    fold_of = {}
    for speaker in sorted(sizes, key=lambda name: (-sizes[name], name)):
        fold_of[speaker] = filled.index(min(filled))
        filled[fold_of[speaker]] += sizes[speaker]
    return np.array([fold_of[each] for each in speakers])
