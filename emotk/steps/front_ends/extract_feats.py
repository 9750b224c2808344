"""extract-feats: one of the front ends of `features`, as a step."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.features.front_end import AudioSettings, FrontEnd
from emotk.features.types import TYPES, make_front_end
from emotk.steps.front_ends.audio_step import AudioStep
from emotk.tables.entry import Entry, check_shape
from emotk.tables.lineage import DataKind, Lineage, Timing
from emotk.tables.node import AUDIO, Node


def parse_options(options: Mapping[str, Any]) -> tuple[str, AudioSettings]:
    """The type and its settings, from their names as options."""
    settings = dict(options)
    if (name := settings.pop("type", None)) not in TYPES:
        raise EmotkError(f"the type {name!r} is not one of {', '.join(TYPES)}.")
    return name, TYPES[name].settings.from_options(settings)


class ExtractFeats(AudioStep):
    kind = command = "extract-feats"
    gives = DataKind.FRAMES  # an encoder pools its own frames, and its lineage says so

    def __init__(self, node: Node, front_end: FrontEnd | None = None) -> None:
        super().__init__(node)
        self._front_end = front_end or make_front_end(
            *parse_options(node.lineage.operations[-1].settings)
        )
        self.rate, self.top_frequency = self._front_end.rate, self._front_end.top_frequency
        self.forks = self._front_end.forks

    @classmethod
    def of(cls, name: str, settings: AudioSettings) -> "ExtractFeats":
        """A new step of the front end that --type calls `name`."""
        made = make_front_end(name, settings)
        if made.shift:
            output = Lineage(timing=Timing(made.shift, made.length, made.start))
        else:
            output = Lineage(stated_kind=DataKind.VECTORS)
        options = {"type": name, **settings.as_options(), **made.resolved}
        lineage = replace(output, columns=made.columns).then(cls.command, options)
        return cls(Node(cls.kind, lineage, [AUDIO]), made)

    def from_samples(self, utterance: Entry, blocks: Iterable[Floats]) -> Entry:
        features = self._front_end.extract(blocks)
        check_shape(features.values.shape, "its matrix of features")
        return replace(utterance, values=features.values, frames=features.frames)
