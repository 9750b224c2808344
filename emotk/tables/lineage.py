"""The history of a table or model, and the description of its columns."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any

from emotk.errors import EmotkError
from emotk.settings import Value, typed
from emotk.tables import upgrade

FORMAT_VERSION = 3


@contextmanager
def reading_record(name: str, what: str) -> Iterator[None]:
    """Turn all that a damaged JSON record can raise into one message."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        raise EmotkError(f"{name} is damaged: its {what} cannot be read.") from None


class DataKind(str, Enum):
    """What a step takes or gives for each utterance."""

    AUDIO = "audio"
    FRAMES = "frames"
    VECTORS = "vectors"
    TEXT = "transcripts"
    SCORES = "scores"
    STATISTICS = "warping statistics"


FEATURES = frozenset([DataKind.FRAMES, DataKind.VECTORS])


@dataclass(frozen=True)
class Operation:
    """A command that was run, and the settings that shaped its output. Paths are not recorded."""

    command: str
    settings: Mapping[str, Value] = field(default_factory=dict)
    inputs: tuple["Lineage", ...] = ()
    """The tables that it took, where the operations before it do not already describe them."""
    is_learned: bool = False
    """Whether it was trained on data."""
    digest: str = ""
    """A hash of what a transform learned. Its output is comparable only under the same one."""
    same_as: str = ""
    """The command that it counts as, or completes, when two histories are compared."""

    def __str__(self) -> str:
        words = [f"--{name}={typed(value)}" for name, value in self.settings.items()]
        if self.digest:
            words.append(f"(model {self.digest})")
        return " ".join([self.command, *words])


@dataclass(frozen=True)
class Timing:
    """Frame i covers `length` seconds from `start + i * shift`."""

    shift: float
    length: float
    start: float = 0.0


@dataclass(frozen=True)
class Lineage:
    """A table from another tool has no operations."""

    operations: tuple[Operation, ...] = ()
    timing: Timing | None = None
    classes: tuple[str, ...] = ()
    """The names of the columns, in a table of scores."""
    is_ratings: bool = False
    """Whether those columns are predicted ratings, such as arousal, and not classes."""
    columns: tuple[str, ...] = ()
    """The names of the columns, in a table of features, where they are known."""
    stated_kind: DataKind | None = None
    keeps_scale: bool = False
    """Whether the columns share one scale, so that they must not be standardised one by one."""

    @property
    def kind(self) -> DataKind | None:
        """None for features that may be frames or vectors."""
        if self.classes:
            return DataKind.SCORES
        return self.stated_kind or (DataKind.FRAMES if self.timing and self.operations else None)

    @property
    def is_learned(self) -> bool:
        """Whether any step that made this table was trained on data."""
        return any(
            each.is_learned or any(source.is_learned for source in each.inputs)
            for each in self.operations
        )

    def then(
        self,
        command: str,
        settings: Mapping[str, Value],
        inputs: Iterable["Lineage"] = (),
        **facts: Any,
    ) -> "Lineage":
        """Add an operation. `facts` are its other fields."""
        brief = tuple(replace(each, columns=()) for each in inputs)
        operation = Operation(command, settings, brief, **facts)
        return replace(self, operations=(*self.operations, operation))

    def history(self) -> tuple[Operation, ...]:
        """All operations in order. Those of the first one's inputs come before it."""
        inputs = self.operations[0].inputs if self.operations else ()
        return (*(earlier for each in inputs for earlier in each.history()), *self.operations)

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **vars(self)}, default=vars)

    @staticmethod
    def from_json(text: str | bytes, name: str) -> "Lineage":
        with reading_record(name, "lineage"):
            stored = json.loads(text)
            if (version := stored["format"]) > FORMAT_VERSION:
                raise EmotkError(
                    f"{name} has format {version}, but this emotk reads up to {FORMAT_VERSION}. "
                    "Upgrade emotk."
                )
            return Lineage.from_record(upgrade.lineage(stored) if version < 3 else stored)

    @staticmethod
    def from_record(stored: Mapping[str, Any]) -> "Lineage":
        timing, kind = stored["timing"], stored["stated_kind"]
        return Lineage(
            tuple(map(_operation, stored["operations"])),
            None if timing is None else Timing(**{k: float(v) for k, v in timing.items()}),
            tuple(map(str, stored["classes"])),
            bool(stored["is_ratings"]),
            tuple(map(str, stored["columns"])),
            None if kind is None else DataKind(kind),
            bool(stored["keeps_scale"]),
        )


def checked_settings(stored: Any) -> dict[str, Value]:
    if not all(isinstance(value, Value) for value in stored.values()):
        raise TypeError
    return dict(stored)


def _operation(stored: Mapping[str, Any]) -> Operation:
    return Operation(
        str(stored["command"]),
        checked_settings(stored["settings"]),
        tuple(map(Lineage.from_record, stored["inputs"])),
        bool(stored["is_learned"]),
        str(stored["digest"]),
        str(stored["same_as"]),
    )
