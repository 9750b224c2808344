"""Cross-validation: stratified group folds, class-balanced weights, and choosing among models."""

from collections.abc import Iterable, Sequence

import numpy as np

from emotk.arrays import Floats, Integers

_MAX_FOLDS = 10


def connected_components(names: Iterable[str], links: Iterable[tuple[str, str]]) -> list[str]:
    """Connected components by union-find: for each name, the least name in its component."""
    parent: dict[str, str] = {}

    def root(name: str) -> str:
        while (above := parent.setdefault(name, name)) != name:
            parent[name], name = parent[above], above
        return name

    for link in links:
        first, second = sorted(map(root, link))
        parent[second] = first
    return [root(name) for name in names]


def assign_folds(sizes: Floats, shares: Sequence[float], seed: int | None = None) -> Integers:
    """A fold for each group, so that each fold gets near its share of every class.

    `sizes` is shaped (groups, classes). The largest groups are placed first, each in the fold that
    is least full in that group's classes. Groups of one size are taken in the order given, or in
    a random one if there is a seed. No fold stays empty while there are groups enough.
    """
    count = len(sizes)
    order = np.arange(count) if seed is None else np.random.default_rng(seed).permutation(count)
    order = order[np.argsort(-sizes[order].max(axis=1), kind="stable")]
    folds, filled = np.zeros(count, int), np.zeros((len(shares), sizes.shape[1]))
    empty = set(range(len(shares)))
    for done, group in enumerate(order):
        fullness = (filled + sizes[group] / 2) @ sizes[group] / shares
        folds[group] = fold = min(empty) if len(empty) == count - done else int(fullness.argmin())
        filled[fold] += sizes[group]
        empty.discard(fold)
    return folds


def _even_folds(groups: Sequence[str] | Integers, most: int) -> Integers:
    """A fold for each utterance, given its group."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return assign_folds(sizes[:, None].astype(float), [1.0] * min(most, len(sizes)))[members]


def inner_folds(
    speakers: Sequence[str], classes: Sequence[str] | None, originals: Sequence[str] | None = None
) -> Integers:
    """A fold for each utterance, given in key order. Folds are speaker-disjoint and even in size.

    With one speaker or none known (""), folds are stratified by class instead. So is a class that
    would lie in a single fold, since the model trained without that fold would never have seen it.
    Utterances with the same entry in `originals` always share a fold. Regression has no `classes`.
    """
    count = len(speakers)
    labels = np.zeros(count, int) if classes is None else np.unique(classes, return_inverse=True)[1]
    originals = [str(at) for at in range(count)] if originals is None else originals
    _, firsts, sources = np.unique(originals, return_index=True, return_inverse=True)
    by_class = (labels[firsts] * count + firsts)[sources]
    # A copy may stand under another speaker's name, as Kaldi's sp0.9-03 does for 03.
    names = [f"~{each}" for each in originals]
    links = (
        (name, f" {speaker}") for name, speaker in zip(names, speakers, strict=True) if speaker
    )
    groups = connected_components(names, links)
    if not any(speakers) or len(set(groups)) < 2:
        return _even_folds(by_class, _MAX_FOLDS)
    folds = _even_folds(groups, _MAX_FOLDS)
    in_one_fold = [label for label in np.unique(labels) if np.ptp(folds[labels == label]) == 0]
    if in_one_fold:
        in_turn = _even_folds(by_class, int(folds.max()) + 1)
        folds = np.where(np.isin(labels[firsts][sources], in_one_fold), in_turn, folds)
    return folds


def balanced_weights(truth: Integers) -> Floats:
    """Weights that sum to 1, and to the same for each class."""
    weights = 1 / np.bincount(truth)[truth]
    return weights / weights.sum()


def best_held_out(candidates: Floats, targets: Floats, weights: Floats) -> int:
    """The index into (candidates, utterances, outputs) that correlates best with the targets.

    Average recall would be too noisy to choose by, and a loss would depend on the outputs' scale,
    which calibration sets later.
    """
    centred = candidates - np.einsum("u,kuc->kc", weights / weights.sum(), candidates)[:, None]
    covariances = np.einsum("u,kuc,uc->k", weights, centred, targets)
    return int(np.argmax(covariances / np.sqrt((centred**2).sum(axis=2) @ weights + 1e-30)))
