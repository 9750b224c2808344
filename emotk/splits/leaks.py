"""Keeping a test set's audio out of its training set."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from emotk.data.directory import DataDir, Utterance
from emotk.models.held_out import connected_components
from emotk.splits.near_copies import find_matches
from emotk.splits.splitting import Trial
from emotk.splits.survey import ClipInfo
from emotk.tables.entry import SILENCE
from emotk.tables.streams import is_command

_ENDLESS = 1e7
_LEAST_SECONDS, _LEAST_SHARE = 0.5, 0.25
"""A segment that shares more than either with the test is a leak. Neighbours often share less."""


def _identity(audio: str) -> object:
    """Equal for all paths to one file. What a command reads is known only by its audio."""
    try:
        found = None if is_command(audio) else os.stat(audio)  # noqa: PTH116
    except (OSError, ValueError):
        found = None
    return (found.st_dev, found.st_ino) if found and found.st_ino else audio


def shared_recordings(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """The segments of each recording that has several, in order of time."""
    identities = {audio: _identity(audio) for audio in {each.audio for each in utterances}}
    segments = defaultdict(list)
    for each in sorted(utterances, key=lambda each: each.start):
        segments[identities[each.audio]].append(each)
    return [each for each in segments.values() if len(each) > 1]


def _covered(segments: Sequence[Utterance], tested: Iterable[Utterance]) -> set[str]:
    # The time that test segments have covered, as a function of time.
    times, covered = [0.0], [0.0]
    for each in tested:
        if (end := each.end or _ENDLESS) > (first := max(each.start, times[-1])):
            times += [first, end]
            covered += [covered[-1], covered[-1] + end - first]
    edges = np.array([(each.start, each.end or _ENDLESS) for each in segments])
    shared = np.diff(np.interp(edges, times, covered))[:, 0]
    is_leak = shared > np.minimum(_LEAST_SECONDS, _LEAST_SHARE * np.diff(edges)[:, 0])
    return {segments[at].key for at in np.flatnonzero(is_leak).tolist()}


def overlapping(recordings: Iterable[Sequence[Utterance]], test: Collection[str]) -> set[str]:
    """Other segments that overlap the test's. A mix of all channels overlaps each channel."""
    found = set()
    for segments in recordings:
        tested = [each for each in segments if each.key in test]
        for channel in {each.channel for each in segments} if tested else ():
            audible = (u for u in tested if channel is None or u.channel in (channel, None))
            found |= _covered([u for u in segments if u.channel == channel], audible)
    return found.difference(test)


class SharedAudio:
    """Which utterances of a corpus hold the same audio. It is found once, for all folds."""

    def __init__(self, data: DataDir, clips: Mapping[str, ClipInfo]) -> None:
        self._recordings = shared_recordings(data.utterances)
        keys = sorted(u.key for u in data.utterances if clips[u.key].fingerprint != SILENCE)
        first_with: dict[int, str] = {}
        links = [(key, first_with.setdefault(clips[key].fingerprint, key)) for key in keys]
        distinct = list(first_with.values())
        matches = find_matches([clips[key].hash for key in distinct])
        links += [(distinct[m.first], distinct[m.second]) for m in matches if m.is_whole]
        # A copy of a copy is a copy, but two parts of one longer clip share nothing.
        self._family = dict(zip(keys, connected_components(keys, links), strict=True))
        self._partial = {
            (self._family[distinct[m.first]], self._family[distinct[m.second]]) for m in matches
        }

    def copies(self) -> list[list[str]]:
        """Each set of keys whose audio is the same, exactly or nearly."""
        members = defaultdict(list)
        for key, family in self._family.items():
            members[family].append(key)
        return [keys for keys in members.values() if len(keys) > 1]

    def partial_copies(self) -> list[tuple[str, str]]:
        """Pairs of keys that share a part of their audio."""
        return sorted((first, second) for first, second in self._partial if first != second)

    def leaks(self, trial: Trial) -> set[str]:
        """The training utterances that hold audio of the test."""
        tested = {self._family[key] for key in trial.test if key in self._family}
        tested |= {each for pair in self._partial if not tested.isdisjoint(pair) for each in pair}
        copies = {key for key in trial.train if self._family.get(key) in tested}
        return copies | (overlapping(self._recordings, trial.test) & trial.train)

    def remove_from_training(self, trials: Iterable[Trial]) -> tuple[list[Trial], set[str]]:
        """The trials without their leaks, and the keys that any of them lost."""
        cleaned, removed = [], set()
        for trial in trials:
            leaks = self.leaks(trial)
            cleaned.append(replace(trial, train=trial.train - leaks))
            removed |= leaks
        return cleaned, removed
