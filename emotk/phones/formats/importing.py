"""Matching existing labels to utterances, and cutting a recording's labels to its segments."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, takewhile
from pathlib import Path

from emotk import files
from emotk.data.directory import Utterance
from emotk.errors import EmotkError, excerpt, some
from emotk.phones.formats.ctm import channel_index
from emotk.phones.formats.label_files import Labels, LabelSettings, Tracks, find_labels
from emotk.phones.formats.times import in_order
from emotk.phones.intervals import Interval
from emotk.phones.maps import likeliest_alphabet
from emotk.tables.streams import is_command
from emotk.tables.text.lists import read_list
from emotk.tables.text.names import comparable_speaker

_SLACK = 0.05
"""Seconds by which labels of an utterance may outlast it."""


def cut(intervals: Sequence[Interval], start: float, end: float) -> list[Interval]:
    """The intervals clipped to `start`..`end` seconds, with times counted from `start`."""
    first = bisect_right(intervals, start, key=lambda each: each.end)
    last = bisect_left(intervals, end, key=lambda each: each.start)
    return [
        Interval(max(each.start, start) - start, min(each.end, end) - start, each.phone)
        for each in intervals[first:last]
    ]


def _shared_folders(one: Sequence[str], other: Sequence[str]) -> int:
    """How many of the innermost folders have the same names."""
    pairs = zip(reversed(one), reversed(other), strict=False)
    return len(list(takewhile(lambda pair: pair[0].lower() == pair[1].lower(), pairs)))


def _read_sides(audio: str) -> dict[str, list[str]]:
    """Kaldi's reco2file_and_channel: the name and channel that each recording has in a CTM."""
    path = (Path(audio) if Path(audio).is_dir() else Path(audio).parent) / "reco2file_and_channel"
    files.note_input(path, is_text=True)
    sides = {key: line.split() for key, line in read_list(path).items()} if path.is_file() else {}
    for key, side in sides.items():
        if len(side) != 2:
            found = excerpt(" ".join(side))
            raise EmotkError(f"{path}, key {key}: {found} is not a file and a channel: `call1 A`.")
    return sides


def _speakers_track(labels: Labels, tracks: Tracks, utterance: Utterance) -> Sequence[Interval]:
    speaker = comparable_speaker(utterance.speaker)
    own = [name for name in tracks if speaker and comparable_speaker(name) == speaker]
    if len(own) != 1:
        raise EmotkError(
            f"{labels.origin} has tiers for {some(tracks)}, but the speaker of {utterance.key} is "
            f"{utterance.speaker or 'not known'}.\nUse those names in utt2spk, or give --tier."
        )
    return tracks[own[0]]


def _channels_track(
    labels: Labels, tracks: Tracks, channel: str | int | None
) -> Sequence[Interval]:
    """`channel` is a name from reco2file_and_channel, or a number counted from 0."""
    if channel is None:
        where = f"{labels.origin}, {labels.name}"
        if len(tracks) > 1:
            where += f" (channels {some(tracks)}, of which --channel chooses one)"
        return in_order(chain.from_iterable(tracks.values()), where)
    if channel in tracks:
        return tracks[str(channel)]
    index = channel_index(channel, [channel]) if isinstance(channel, str) else channel
    own = [name for name in tracks if channel_index(name, labels.channel_names) == index]
    return tracks[own[0]] if own and index is not None else []


class LabelImporter:
    """Finds the labels under `path` of the utterances in `audio`, a data directory or wav.scp."""

    def __init__(
        self, path: str, settings: LabelSettings, audio: str, channel: int | None = None
    ) -> None:
        self.path = path
        self._channel, self._sides = channel, _read_sides(audio)
        self._alphabet = settings.alphabet
        self._by_name: dict[str, list[Labels]] = {}
        self._folder_names: set[str] = set()
        for labels in find_labels(path, settings):
            self._by_name.setdefault(labels.name, []).append(labels)
            self._folder_names.update(labels.folders[-1:])
        self.names = set(self._by_name)
        """The names of all label files or entries, empty ones included."""
        self._audio_of: dict[Labels, str] = {}
        # A recording is read once for all its segments, even if they alternate with others.
        self._read = lru_cache(maxsize=64)(self._read_anew)

    def _read_anew(self, labels: Labels) -> tuple[Tracks, str]:
        tracks = labels.read()
        if self._alphabet != "auto":
            return tracks, self._alphabet
        if labels.form == "lablaut":
            return tracks, "emodb"
        return tracks, likeliest_alphabet(list(chain.from_iterable(tracks.values())))

    def _own_track(self, labels: Labels, utterance: Utterance, side: str) -> Sequence[Interval]:
        tracks = self._read(labels)[0]
        if labels.form != "ctm":
            return tracks[""] if "" in tracks else _speakers_track(labels, tracks, utterance)
        channel = self._channel if utterance.channel is None else utterance.channel
        # Most tools write 1 or A on every line, whatever they were given.
        name, *others = labels.channel_names
        is_filler = not others and not channel_index(name, [name])
        is_keyed_by_utterance = labels.name == utterance.key != utterance.recording
        if len(tracks) == 1 and not side and (is_filler or is_keyed_by_utterance):
            return next(iter(tracks.values()))
        return _channels_track(labels, tracks, side or channel)

    def _choose(
        self, name: str, utterance: Utterance, folders: Sequence[str], by_stem: bool
    ) -> Labels | None:
        candidates = self._by_name.get(name, [])
        shared = [_shared_folders(each.folders, folders) for each in candidates]
        nearest = max(shared, default=0)
        if by_stem and not nearest and not self._folder_names.isdisjoint(folders[-1:]):
            # The labels have a folder like the audio's, and these lie in another.
            return None
        best = [
            each
            for each, count in zip(candidates, shared, strict=True)
            if count == nearest and any(self._read(each)[0].values())
        ]
        if len(best) > 1:
            raise EmotkError(
                f"{utterance.key} has several sets of labels: {some(each.origin for each in best)}."
                "\nKeep one, or choose a kind of file with --label-format."
            )
        if best and by_stem:
            other = self._audio_of.setdefault(best[0], utterance.audio)
            if Path(other).resolve() != Path(utterance.audio).resolve():
                raise EmotkError(
                    f"{best[0].origin} fits both {other} and {utterance.audio}. "
                    "Name the labels by key, or keep them in folders like the audio's."
                )
        return best[0] if best else None

    def labels_of(self, utterance: Utterance) -> tuple[list[Interval], str] | None:
        """Intervals, timed from the utterance's start, and their alphabet; None if it has none."""
        audio = None if is_command(utterance.audio) else Path(files.absolute(utterance.audio))
        folders = audio.parent.parts if audio else ()
        file, side = self._sides.get(utterance.recording or utterance.key, ("", ""))
        recordings = [utterance.recording, file, audio.stem if audio else ""]
        end = math.inf if utterance.end is None else utterance.end
        for name in filter(None, [utterance.key, *recordings]):
            by_stem = name not in (utterance.key, utterance.recording, file)
            labels = self._choose(name, utterance, folders, by_stem)
            own_side = side if name == file else ""
            if labels and (intervals := self._own_track(labels, utterance, own_side)):
                alphabet = self._read(labels)[1]
                length = end - utterance.start
                # If the key is also the recording's name, times may count from either's start.
                fits_within = intervals[-1].end - _SLACK < length < math.inf
                if name in recordings and not (name == utterance.key and fits_within):
                    return cut(intervals, utterance.start, end), alphabet
                return cut(intervals, 0, length), alphabet
        return None
