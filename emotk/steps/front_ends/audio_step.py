"""What steps that take audio share."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from emotk.arrays import Floats
from emotk.steps.step import Inputs, Step
from emotk.tables.entry import Entry
from emotk.tables.lineage import DataKind


class AudioStep(Step):
    takes = (DataKind.AUDIO,)
    learns = False
    rate: int
    """The sample rate, in Hz, at which it wants its audio."""
    top_frequency: float
    """The highest frequency, in Hz, that its output describes."""
    forks = True
    """Whether it still works in a forked process."""

    @abstractmethod
    def from_samples(self, utterance: Entry, blocks: Iterable[Floats]) -> Entry:
        """Fill in an utterance's entry, from consecutive blocks of mono samples at `rate`."""

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        results = []
        for (entry,) in batch:
            if entry.audio is None:
                raise self.node.damaged()
            result = self.from_samples(entry, entry.audio.blocks(self.rate))
            # The fingerprint is known once the samples have been read.
            results.append(replace(result, fingerprint=entry.audio.fingerprint, audio=None))
        return results
