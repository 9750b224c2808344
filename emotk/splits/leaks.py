"""Keeping a test set's audio out of its training set."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from emotk.data.directory import DataDir, Utterance
from emotk.models.held_out import connected_components
from emotk.splits.near_copies import find_matches
from emotk.splits.splitting import Split, grouped
from emotk.splits.survey import ClipInfo
from emotk.tables.entry import SILENCE
from emotk.tables.streams import is_command

_ENDLESS = 1e7
_MAX_OVERLAP_SECONDS, _MAX_OVERLAP_SHARE = 0.5, 0.25
"""A segment that overlaps the test by more than either is a leak. Neighbours may overlap less."""


def _file_identity(audio: str) -> object:
    """Equal for all paths to one file. A command in wav.scp is compared as text."""
    try:
        found = None if is_command(audio) else os.stat(audio)  # noqa: PTH116
    except (OSError, ValueError):
        found = None
    return (found.st_dev, found.st_ino) if found and found.st_ino else audio


def shared_recordings(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """The segments of each recording that has several, in order of time."""
    identities = {audio: _file_identity(audio) for audio in {each.audio for each in utterances}}
    segments = defaultdict(list)
    for each in sorted(utterances, key=lambda each: each.start):
        segments[identities[each.audio]].append(each)
    return [each for each in segments.values() if len(each) > 1]


def _overlapping_keys(segments: Sequence[Utterance], tested: Iterable[Utterance]) -> set[str]:
    # The time that test segments have covered, as a function of time.
    times, covered = [0.0], [0.0]
    for each in tested:
        if (end := each.end or _ENDLESS) > (first := max(each.start, times[-1])):
            times += [first, end]
            covered += [covered[-1], covered[-1] + end - first]
    edges = np.array([(each.start, each.end or _ENDLESS) for each in segments])
    shared = np.diff(np.interp(edges, times, covered))[:, 0]
    is_leak = shared > np.minimum(_MAX_OVERLAP_SECONDS, _MAX_OVERLAP_SHARE * np.diff(edges)[:, 0])
    return {segments[at].key for at in np.flatnonzero(is_leak).tolist()}


def overlapping(recordings: Iterable[Sequence[Utterance]], test: Collection[str]) -> set[str]:
    """Other segments that overlap the test's. A mix of all channels overlaps each channel."""
    found = set()
    for segments in recordings:
        tested = [each for each in segments if each.key in test]
        for channel in {each.channel for each in segments} if tested else ():
            audible = (u for u in tested if channel is None or u.channel in (channel, None))
            found |= _overlapping_keys([u for u in segments if u.channel == channel], audible)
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
        self._cluster = dict(zip(keys, connected_components(keys, links), strict=True))
        self._partial = {
            (self._cluster[distinct[m.first]], self._cluster[distinct[m.second]]) for m in matches
        }

    def copies(self) -> list[list[str]]:
        """Each set of keys whose audio is the same, exactly or nearly."""
        return [keys for keys in grouped(self._cluster.items()) if len(keys) > 1]

    def partial_copies(self) -> list[tuple[str, str]]:
        """Pairs of keys that share a part of their audio."""
        return sorted((first, second) for first, second in self._partial if first != second)

    def leaks(self, split: Split) -> set[str]:
        """The training utterances that hold audio of the test."""
        tested = {self._cluster[key] for key in split.test if key in self._cluster}
        tested |= {each for pair in self._partial if not tested.isdisjoint(pair) for each in pair}
        copies = {key for key in split.train if self._cluster.get(key) in tested}
        return copies | (overlapping(self._recordings, split.test) & split.train)
