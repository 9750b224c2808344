"""What a model was trained on, so that a leak into a test cannot hide."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import xxhash

from emotk.tables.entry import NO_FINGERPRINT, SILENCE, Entry, InTraining
from emotk.tables.text.names import comparable_speaker


def _content(entry: Entry) -> int:
    """Stands in for the fingerprint where a table from another tool has none."""
    seed = xxhash.xxh3_64_intdigest(entry.key.encode())
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(entry.values, np.float32).tobytes(), seed)


@dataclass
class TrainingSet:
    fingerprints: set[int] = field(default_factory=set)
    """Holds NO_FINGERPRINT if some audio is not known."""
    contents: set[int] = field(default_factory=set)
    """Hashes of the entries' keys and values."""
    speakers: set[str] = field(default_factory=set)
    """Holds "" if some speaker is not known."""

    @staticmethod
    def unknown() -> "TrainingSet":
        """Of a model that does not say what it was trained on."""
        return TrainingSet({NO_FINGERPRINT}, set(), {""})

    def add(self, entry: Entry) -> None:
        self.fingerprints.add(entry.fingerprint)
        self.speakers.add(comparable_speaker(entry.speaker))
        if entry.fingerprint != SILENCE:
            self.contents.add(_content(entry))

    def adding(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Pass the entries on, and add each on its way."""
        for entry in entries:
            self.add(entry)
            yield entry

    def update(self, other: "TrainingSet") -> None:
        self.fingerprints |= other.fingerprints
        self.contents |= other.contents
        self.speakers |= other.speakers

    def __or__(self, other: "TrainingSet") -> "TrainingSet":
        parts = zip(vars(self).values(), vars(other).values(), strict=True)
        return TrainingSet(*(ours | theirs for ours, theirs in parts))

    def mark(self, entry: Entry) -> InTraining:
        speaker = comparable_speaker(entry.speaker)
        is_traceable = (
            entry.fingerprint != NO_FINGERPRINT and NO_FINGERPRINT not in self.fingerprints
        )
        if (
            entry.fingerprint not in (NO_FINGERPRINT, SILENCE)
            and entry.fingerprint in self.fingerprints
        ):
            return InTraining.UTTERANCE
        if not is_traceable and _content(entry) in self.contents:
            return InTraining.UTTERANCE
        if speaker and speaker in self.speakers:
            return InTraining.SPEAKER
        if is_traceable and speaker and "" not in self.speakers:
            return InTraining.NO
        return InTraining.UNKNOWN
