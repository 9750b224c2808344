"""Choosing on held-out training speakers: the inner folds, and the measure."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from emotk.arrays import Floats, Integers

MOST_FOLDS = 10


def inner_folds(speakers: Sequence[str], classes: Sequence[str]) -> Integers:
    """A fold for each utterance, given in key order. Speakers stay whole, and folds are even.

    With one speaker, or none known, each class's utterances are dealt out in turn. So are those of
    a class that one fold would hold alone, which no model could then get right.
    """
    names, sizes = np.array(classes), Counter(speakers)
    turns: Integers = np.argsort(np.argsort(names, kind="stable"))
    if len(sizes) < 2 or "" in sizes:
        return turns % min(MOST_FOLDS, len(classes))
    filled = [0] * min(MOST_FOLDS, len(sizes))
    fold_of = {}
    for speaker in sorted(sizes, key=lambda name: (-sizes[name], name)):
        fold_of[speaker] = filled.index(min(filled))
        filled[fold_of[speaker]] += sizes[speaker]
    folds = np.array([fold_of[each] for each in speakers])
    confined = [name for name in set(classes) if np.ptp(folds[names == name]) == 0]
    return np.where(np.isin(names, confined), turns % len(filled), folds)


def balanced_weights(truth: Integers) -> Floats:
    """Weights that sum to 1, and to the same for each class."""
    weights: Floats = 1 / np.bincount(truth)[truth]
    weights /= weights.sum()
    return weights


def best_held_out(candidates: Floats, truth: Integers) -> int:
    """Of scores shaped (candidates, utterances, classes), those that best follow the truth.

    The measure is their class-balanced correlation with it. Average recall would be too noisy to
    choose by, and a loss would depend on the scores' scale, which calibration sets later.
    """
    weights = balanced_weights(truth)
    centred = candidates - candidates.mean(axis=2, keepdims=True)
    centred -= np.einsum("u,kuc->kc", weights, centred)[:, None]
    along = centred[:, np.arange(len(truth)), truth] @ weights
    return int(np.argmax(along / np.sqrt((centred**2).sum(axis=2) @ weights + 1e-30)))
