"""Matching existing labels to utterances, and cutting a recording's labels to its segments."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from emotk import files
from emotk.errors import EmotkError, some
from emotk.phones.label_files import Labels, LabelSettings, find_labels
from emotk.phones.maps import likeliest_alphabet
from emotk.phones.segments import Segment
from emotk.tables.datadir import Utterance
from emotk.tables.streams import is_command

_SLACK = 0.05
"""Seconds by which labels of an utterance may outlast it."""


def cut(segments: Sequence[Segment], start: float, end: float) -> list[Segment]:
    """What lies between two times, counted from the first."""
    first = bisect_right(segments, start, key=lambda each: each.end)
    last = bisect_left(segments, end, key=lambda each: each.start)
    return [
        Segment(max(each.start, start) - start, min(each.end, end) - start, each.phone)
        for each in segments[first:last]
    ]


def _shared_folders(one: Sequence[str], other: Sequence[str]) -> int:
    """How many of the innermost folders have the same names."""
    pairs = zip(reversed(one), reversed(other), strict=False)
    return len(list(takewhile(lambda pair: pair[0].lower() == pair[1].lower(), pairs)))


class LabelImporter:
    def __init__(self, path: str, settings: LabelSettings) -> None:
        self._alphabet = settings.alphabet
        self._by_name: dict[str, list[Labels]] = {}
        self._folder_names: set[str] = set()
        for labels in find_labels(path, settings):
            self._by_name.setdefault(labels.name, []).append(labels)
            self._folder_names.update(labels.folders[-1:])
        self._audio_of: dict[Labels, str] = {}
        # A recording is read once for all its segments, even if they alternate with others.
        self._read = lru_cache(maxsize=64)(self._read_anew)

    @property
    def names(self) -> set[str]:
        """Of the files or entries, empty ones included."""
        return set(self._by_name)

    def _read_anew(self, labels: Labels) -> tuple[Sequence[Segment], str]:
        segments = labels.read()
        if self._alphabet != "auto":
            return segments, self._alphabet
        return segments, "emodb" if labels.form == "lablaut" else likeliest_alphabet(segments)

    def _choose(self, name: str, utterance: Utterance, folders: Sequence[str]) -> Labels | None:
        candidates = self._by_name.get(name, [])
        shared = [_shared_folders(each.folders, folders) for each in candidates]
        nearest = max(shared, default=0)
        by_stem = name not in (utterance.key, utterance.recording)
        if by_stem and not nearest and not self._folder_names.isdisjoint(folders[-1:]):
            # The labels have a folder like the audio's, and these lie in another.
            return None
        best = [
            each
            for each, count in zip(candidates, shared, strict=True)
            if count == nearest and self._read(each)[0]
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

    def labels_of(self, utterance: Utterance) -> tuple[list[Segment], str] | None:
        """Segments, timed from the utterance's start, and their alphabet; None if it has none."""
        audio = None if is_command(utterance.audio) else Path(files.absolute(utterance.audio))
        folders = audio.parent.parts if audio else ()
        recordings = [utterance.recording, audio.stem if audio else ""]
        end = math.inf if utterance.end is None else utterance.end
        for name in filter(None, [utterance.key, *recordings]):
            if labels := self._choose(name, utterance, folders):
                segments, alphabet = self._read(labels)
                length = end - utterance.start
                # A key that is also the recording's name leaves it open what the times count from.
                fits_within = (
                    name == utterance.key and segments[-1].end - _SLACK < length < math.inf
                )
                if name in recordings and not fits_within:
                    return cut(segments, utterance.start, end), alphabet
                return cut(segments, 0, length), alphabet
        return None
