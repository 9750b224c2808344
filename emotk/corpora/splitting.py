"""Cutting a data directory into shards, folds, or training and test sets."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from emotk.errors import EmotkError, counted, some
from emotk.models.held_out import assign_folds, connected
from emotk.tables.datadir import DataDir

Keys = list[str]
MOST_SINGLE_FOLDS = 10
_ENDLESS = 1e7
_TEST_NAMES = {"test", "eval", "evaluation"}
_DEVELOPMENT_NAMES = {"dev", "development", "val", "valid", "validation"}
SPLIT_NAMES = {"train", "training"} | _DEVELOPMENT_NAMES | _TEST_NAMES


def _gathered(pairs: Iterable[tuple[str, str]]) -> list[Keys]:
    """Keys by the name that each is paired with, all in sorted order."""
    groups = defaultdict(list)
    for key, name in sorted(pairs):
        groups[name].append(key)
    return [groups[name] for name in sorted(groups)]


def shards(data: DataDir, count: int) -> list[Keys]:
    """Runs of about equal size, cut between recordings where there are enough of those."""
    if count > len(data.utterances):
        raise EmotkError(
            f"{counted(len(data.utterances), 'utterance')} cannot fill {count} shards. "
            f"Use --shards {len(data.utterances)} or fewer."
        )
    units = _gathered((each.key, each.recording or each.key) for each in data.utterances)
    if len(units) < count:
        units = [[key] for unit in units for key in unit]
    result: list[Keys] = [[] for _ in range(count)]
    shard = done = 0
    for at, unit in enumerate(units):
        is_full = (done + len(unit) / 2) * count > (shard + 1) * len(data.utterances)
        if result[shard] and (is_full or len(units) - at < count - shard):
            shard += 1
        result[shard] += unit
        done += len(unit)
    return result


def speakers(data: DataDir) -> list[Keys]:
    return _gathered((each.key, each.speaker) for each in data.utterances)


def groups(data: DataDir, by: str) -> list[Keys]:
    """The sets of utterances that must stay together."""
    sessions = data.columns.get("session", {})
    if by == "session" and sessions:
        return _gathered(sessions.items())
    if by == "utterance":
        return [[key] for key in sorted(each.key for each in data.utterances)]
    # Speakers who share a session are one group.
    names = {
        u.key: f"speaker {u.speaker}" if u.speaker else f"key {u.key}" for u in data.utterances
    }
    links = ((names[key], f"~session {session}") for key, session in sessions.items())
    return _gathered(zip(names, connected(names.values(), links), strict=True))


def deal(data: DataDir, units: Sequence[Keys], shares: Sequence[float], seed: int) -> list[Keys]:
    """Deal whole groups to parts, so that each part gets near its share of every class."""
    if len(units) < len(shares):
        raise EmotkError(
            f"{counted(len(units), 'group')} of utterances cannot make {len(shares)} parts. "
            "Ask for fewer, or split --by utterance."
        )
    labels = data.columns.get("label", {})
    classes = {name: at for at, name in enumerate(sorted(set(labels.values())) or [""])}
    sizes = np.zeros((len(units), len(classes)))
    for at, unit in enumerate(units):
        for key in unit:
            sizes[at, classes[labels.get(key, "")]] += 1
    sizes /= np.maximum(sizes.sum(axis=0), 1)
    parts = [Keys() for _ in shares]
    for unit, part in zip(units, assign_folds(sizes, shares, seed), strict=True):
        parts[part] += unit
    return parts


def folds(data: DataDir, count: int | None, by: str, seed: int) -> list[Keys]:
    """The test keys of each fold: `count` of them, 0 for one a group, None to choose."""
    given = _gathered(data.columns.get("fold", {}).items())
    units = given if given and count in (None, len(given)) else groups(data, by)
    if count is None:
        if len(units) == 1:  # one speaker allows only a speaker-dependent test
            given, units = [], groups(data, "utterance")
        count = len(given) or min(len(units), MOST_SINGLE_FOLDS)
    if len(units) < 2:
        raise EmotkError("all utterances share a speaker, session or fold. Split --by utterance.")
    return units if count in (0, len(units)) else deal(data, units, [1 / count] * count, seed)


def held_out(data: DataDir, share: float, by: str, seed: int) -> Keys:
    """The test keys: those that utt2split names, or else about `share` of each class."""
    named = {key: name.lower() for key, name in data.columns.get("split", {}).items()}
    if not named:
        return deal(data, groups(data, by), [1 - share, share], seed)[1]
    names = set(named.values())
    test = names & _TEST_NAMES or names & _DEVELOPMENT_NAMES
    if names - SPLIT_NAMES or test in (names, set()):
        raise EmotkError(
            f"the split has {some(names)}. It needs two or all of train, dev and test."
        )
    return sorted(key for key, name in named.items() if name in test)


def overlapping(data: DataDir, test: Collection[str]) -> set[str]:
    """Other segments that share half a second, or a quarter of their audio, with the test."""
    by_source = defaultdict(list)
    for each in data.utterances:
        by_source[each.audio, each.channel].append((each.start, each.end or _ENDLESS, each.key))
    found = set()
    for spans in (sorted(each) for each in by_source.values() if len(each) > 1):
        # The time that test segments have covered, as a function of time.
        times, covered = [0.0], [0.0]
        for start, end, _ in (span for span in spans if span[2] in test):
            if end > (first := max(start, times[-1])):
                times += [first, end]
                covered += [covered[-1], covered[-1] + end - first]
        edges = np.array([span[:2] for span in spans])
        shared = np.diff(np.interp(edges, times, covered))[:, 0]
        is_shared = shared > np.minimum(0.5, 0.25 * np.diff(edges)[:, 0])
        found |= {spans[at][2] for at in np.flatnonzero(is_shared).tolist()}
    return found.difference(test)


def label_explained_by_speaker(data: DataDir) -> float:
    """The share of the labels' entropy that knowing the speaker removes; 0 if either is unknown."""

    def entropy(keys: Iterable[str]) -> float:
        counts = np.array(list(Counter(labels[key] for key in keys).values()), np.float64)
        return float(-counts @ np.log(counts / counts.sum()))

    labels = data.columns.get("label", {})
    if len(set(labels.values())) < 2:
        return 0.0
    return 1 - sum(map(entropy, speakers(data))) / entropy(labels)
