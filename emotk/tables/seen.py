"""What a model was trained on, so that a leak into a test cannot hide."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import xxhash

from emotk.tables.entry import NO_FINGERPRINT, SILENCE, Entry, InTraining


def _content(entry: Entry) -> int:
    """Stands in for the fingerprint where a table from another tool has none."""
    seed = xxhash.xxh3_64_intdigest(entry.key.encode())
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(entry.values, np.float32).tobytes(), seed)


@dataclass
class Seen:
    fingerprints: set[int] = field(default_factory=set)
    """Holds NO_FINGERPRINT if some audio is not known."""
    contents: set[int] = field(default_factory=set)
    speakers: set[str] = field(default_factory=set)
    """Holds "" if some speaker is not known."""

    def add(self, entry: Entry) -> None:
        self.fingerprints.add(entry.fingerprint)
        self.speakers.add(entry.speaker)
        if entry.fingerprint != SILENCE:
            self.contents.add(_content(entry))

    def adding(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            self.add(entry)
            yield entry

    def update(self, other: "Seen") -> None:
        self.fingerprints |= other.fingerprints
        self.contents |= other.contents
        self.speakers |= other.speakers

    def mark(self, entry: Entry) -> InTraining:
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
        if entry.speaker and entry.speaker in self.speakers:
            return InTraining.SPEAKER
        if is_traceable and entry.speaker and "" not in self.speakers:
            return InTraining.NO
        return InTraining.UNKNOWN
