"""Cutting a data directory into shards, folds, or training and test sets."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from emotk.data.directory import DataDir
from emotk.errors import EmotkError, counted, some
from emotk.models.held_out import assign_folds, connected_components
from emotk.tables.text.lists import looks_like_ratings

Keys = list[str]
MAX_AUTO_FOLDS = 10
_ROLES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "devel", "development", "val", "valid", "validation"], "dev"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
SPLIT_NAMES = set(_ROLES)


@dataclass(frozen=True)
class Split:
    """The keys of one training set and its test set, without augmented copies."""

    name: str
    train: set[str]
    test: set[str]
    is_given: bool = False
    """Whether the user's own lists fix the test set, which is then scored alone."""


def grouped(pairs: Iterable[tuple[str, str]]) -> list[Keys]:
    """Group (key, name) pairs by name. The groups and their keys are sorted."""
    groups = defaultdict(list)
    for key, name in sorted(pairs):
        groups[name].append(key)
    return [groups[name] for name in sorted(groups)]


def class_labels(data: DataDir) -> dict[str, str]:
    """Empty if there are no labels, or if they are ratings."""
    labels = data.columns.get("label", {})
    return {} if looks_like_ratings(labels.values()) else labels


def original_keys(data: DataDir) -> dict[str, str]:
    """Each key's original. If that is not in `data`, its least perturbed copy is used."""
    uniq = data.columns.get("uniq", {})
    ranked = sorted(
        (uniq.get(u.key, u.key) != u.key, bool(u.perturbation), "sp1.0" not in u.key, u.key)
        for u in data.utterances
    )
    chosen: dict[str, str] = {}
    return {key: chosen.setdefault(uniq.get(key, key), key) for *_, key in ranked}


def without_copies(data: DataDir) -> DataDir:
    return data.subset(set(original_keys(data).values()))


def shards(data: DataDir, count: int) -> list[Keys]:
    """Shards of about equal size. If possible, a recording or an original's copies stay in one."""
    if count > len(data.utterances):
        raise EmotkError(
            f"{counted(len(data.utterances), 'utterance')} cannot fill {count} shards. "
            f"Use --shards {len(data.utterances)} or fewer."
        )
    original = original_keys(data)
    source = {each.key: each.recording or each.key for each in data.utterances}
    units = grouped((key, source[original[key]]) for key in source)
    if len(units) < count:
        units = [part for unit in units for part in grouped((k, original[k]) for k in unit)]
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


def _connected_groups(speakers: Mapping[str, str], sessions: Mapping[str, str]) -> list[Keys]:
    """Connected components of keys that share a known speaker or a session."""
    names = {key: f"speaker {name}" if name else f"key {key}" for key, name in speakers.items()}
    links = ((names[key], f"~session {session}") for key, session in sessions.items())
    return grouped(zip(names, connected_components(names.values(), links), strict=True))


def groups(data: DataDir, by: str) -> list[Keys]:
    """The sets of utterances that must stay together.

    Speakers who share a session are one group. That can join everything, as when one agent is in
    every call. Then only speakers who are in at most half of the sessions join them.
    """
    speakers = {each.key: each.speaker for each in data.utterances}
    sessions = data.columns.get("session", {})
    if by == "utterance":
        return [[key] for key in sorted(speakers)]
    if by == "session" and sessions:
        return grouped(sessions.items())
    if len(units := _connected_groups(speakers, sessions)) > 1 or not sessions:
        return units
    if (count := len(set(sessions.values()))) == 1:
        return _connected_groups(speakers, {})
    attended = Counter(name for name, _ in {(speakers[key], sessions[key]) for key in speakers})
    occasional = {
        key: name if attended[name] <= count / 2 else "" for key, name in speakers.items()
    }
    units = _connected_groups(occasional, sessions)
    return units if len(units) > 1 else grouped(sessions.items())


def stratify(
    data: DataDir, units: Sequence[Keys], shares: Sequence[float], seed: int
) -> list[Keys]:
    """Assign whole groups to parts, so that each part has about its share of every class."""
    if len(units) < len(shares):
        raise EmotkError(
            f"{counted(len(units), 'group')} of utterances cannot make {len(shares)} parts. "
            "Ask for fewer, or split --by utterance."
        )
    labels = class_labels(data)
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
    """The test keys of each fold: `count` is 0 for --folds each, and None for auto."""
    given = grouped(data.columns.get("fold", {}).items())
    if len(given) > 1 and count in (None, len(given)):
        return given
    units = groups(data, by)
    if count is None and len(units) == 1:  # one speaker allows only a speaker-dependent test
        units = groups(data, "utterance")
    if len(units) < 2:
        raise EmotkError("all utterances share a speaker or session. Split --by utterance.")
    # A lone utterance of an unknown speaker does not make a fold, where other speakers are known.
    unknown = {each.key for each in data.utterances if not each.speaker}
    unattributed = [unit for unit in units if len(unit) == 1 and unit[0] in unknown]
    known = [unit for unit in units if len(unit) > 1 or unit[0] not in unknown]
    if len(known) < 2 or by == "utterance":
        known, unattributed = units, []
    count = min(len(known), MAX_AUTO_FOLDS) if count is None else count or len(known)
    if count != len(known):
        return units if count == len(units) else stratify(data, units, [1 / count] * count, seed)
    if len(unattributed) > count:
        unattributed = stratify(data, unattributed, [1 / count] * count, seed)
    return [unit + extra for unit, extra in zip_longest(known, unattributed, fillvalue=Keys())]


def held_out(data: DataDir, share: float, by: str, seed: int) -> Keys:
    """The test keys: those that utt2split names, or else about `share` of each class.

    All test sets (test1, test2) are tested together. The development set is tested if there is
    none, and is otherwise part of the training.
    """
    named = data.columns.get("split", {})
    if not named:
        return stratify(data, groups(data, by), [1 - share, share], seed)[1]
    roles = {
        name: _ROLES.get(re.sub(r"[-_ ]?(set)?[-_ ]?\d*$", "", name.lower()))
        for name in set(named.values())
    }
    if None in roles.values() or len(set(roles.values())) < 2:
        raise EmotkError(
            f"the split has {some(roles)}. It needs two or all of train, dev and test, which may "
            "be numbered, as in test1."
        )
    tested = "test" if "test" in roles.values() else "dev"
    return sorted(key for key, name in named.items() if roles[name] == tested)


def _leave_one_corpus_out(data: DataDir) -> list[Split]:
    corpora = data.columns.get("corpus", {})
    if len(parts := grouped(corpora.items())) < 2:
        raise EmotkError(
            "--folds corpus needs two or more corpora. Give --corpus for each, or a table with "
            "a column named corpus."
        )
    if missing := {each.key for each in data.utterances} - corpora.keys():
        raise EmotkError(f"--folds corpus needs a corpus in utt2corpus for {some(missing)}.")
    return [Split(corpora[keys[0]], corpora.keys() - keys, set(keys), True) for keys in parts]


def splits(data: DataDir, plan: str | float, by: str, seed: int) -> list[Split]:
    """Split a directory that has no copies. `plan` is a value of --folds, or a test share."""
    if plan == "corpus":
        return _leave_one_corpus_out(data)
    keys = {each.key for each in data.utterances}
    if not isinstance(plan, str):
        test = set(held_out(data, plan, by, seed))
        return [Split("test", keys - test, test, "split" in data.columns)]
    if plan not in ("auto", "each") and not (plan.isdecimal() and int(plan) > 1):
        raise EmotkError(f"--folds is {plan}, but must be 2 or more, `each`, `auto` or `corpus`.")
    count = None if plan == "auto" else 0 if plan == "each" else int(plan)
    return [
        Split(f"fold {number}", keys.difference(test), set(test))
        for number, test in enumerate(folds(data, count, by, seed), 1)
    ]


def splits_per_speaker(data: DataDir, plan: str | float, seed: int) -> list[Split]:
    """Split each speaker's utterances separately, whatever utt2fold and utt2split say."""
    columns = {name: each for name, each in data.columns.items() if name not in ("fold", "split")}
    free = DataDir(data.utterances, columns)
    return [
        split
        for keys in grouped((each.key, each.speaker) for each in data.utterances)
        for split in splits(free.subset(keys), plan, "utterance", seed)
    ]


def untrained_classes(data: DataDir, parts: Sequence[Split]) -> set[str]:
    """The test classes that some fold's training lacks. A split that cannot work is refused."""
    labels, lacking = class_labels(data), set[str]()
    for number, split in enumerate(parts, 1):
        if not split.train:
            raise EmotkError(
                f"part {number} has nothing to train on: all the audio is in its test set too. "
                "Run validate-data to see the copies."
            )
        trained = {labels[key] for key in split.train if labels}
        tested = {labels[key] for key in split.test if labels}
        if split.is_given and tested - trained:
            shared = ",".join(sorted(trained & tested)) or "NEW=OLD,..."
            raise EmotkError(
                f"the test set `{split.name}` has classes that its training set lacks: "
                f"{some(tested - trained)}.\nKeep or rename classes with --labels {shared}."
            )
        if len(trained) < min(2, len(trained | tested)):
            raise EmotkError(
                f"part {number} would train on {counted(len(trained), 'class', 'classes')}: the "
                "others are all in its test set. Each class needs two or more speakers."
            )
        lacking |= tested - trained
    return lacking
