"""What classifiers of frames share: an utterance's score is the mean of its frames' scores."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.models.map_adaptation import mean_score
from emotk.models.scoring import ScoreSettings
from emotk.phones.frame_phones import Phones, frames_with_phones
from emotk.settings import Value
from emotk.steps.inputs import as_frames, with_width
from emotk.steps.step import Inputs, Step
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import FEATURES, DataKind, Lineage
from emotk.tables.node import Node


def with_phones(table: Table, ctm: str | None) -> Table:
    """Keep only the frames that have a phone, and give each entry those phones as its symbols."""
    if ctm is None:
        return table
    pairs = frames_with_phones(table, as_frames(table), ctm)
    return replace(table, entries=(replace(e, symbols=phones.tolist()) for e, phones in pairs))


class FrameClassifier(Step):
    takes, gives = FEATURES, DataKind.SCORES
    width: int
    """The values in a frame."""

    def __init__(self, node: Node) -> None:
        super().__init__(replace(node, options={}))
        self.settings = ScoreSettings.from_options(node.options)
        self._weights = self.settings.weights()

    @abstractmethod
    def score_frames(self, frames: Floats, phones: Phones) -> Floats:
        """Shaped (frames, classes)."""

    def output_lineage(self, inputs: Sequence[Lineage]) -> Lineage:
        timing = inputs[0].timing if self.settings.per_frame else None
        return replace(super().output_lineage(inputs), timing=timing)

    def applied_with(self) -> Mapping[str, Value]:
        return self.settings.as_options()

    def checked(self, table: Table) -> Iterator[Entry]:
        unseen_phones = self._weights.keys() - {"*"}
        for entry in table:
            if unseen_phones:
                unseen_phones.difference_update(entry.symbols)
            yield entry
        if self._weights and unseen_phones == self._weights.keys():
            raise EmotkError(
                f"no frame has a phone of --phone-weights {self.settings.phone_weights}."
            )

    def _result(self, entry: Entry, scores: Floats) -> Entry:
        if not np.isfinite(scores).all():
            raise EmotkError(f"{entry.key} is too far from {self.node.name} to score.")
        if self.settings.per_frame:
            return replace(entry, values=scores)
        weights = self._weights
        shares = [weights.get(p, weights.get("*", 0)) for p in entry.symbols] if weights else []
        return replace(entry, values=mean_score(scores, shares), frames=None, symbols=())

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        entries = [with_width(entry, self.width, self.node) for (entry,) in batch]
        frames = [entry.values for entry in entries]
        phones = np.array([phone for entry in entries for phone in entry.symbols], np.str_)
        if (self.needs_phones or self._weights) and len(phones) != sum(map(len, frames)):
            cause = "--phone-weights" if self._weights else f"{self.node.name}, a model by phone,"
            raise EmotkError(f"{cause} needs --phones CTM. Run align-phones, and then score.")
        with np.errstate(all="ignore"):
            joined = frames[0] if len(frames) == 1 else np.concatenate(frames)
            scores = self.score_frames(joined, phones)
        parts = np.split(scores, np.cumsum([len(each) for each in frames[:-1]], dtype=int))
        return [self._result(*pair) for pair in zip(entries, parts, strict=True)]
