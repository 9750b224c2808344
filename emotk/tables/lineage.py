"""What a table or model was made by, and whether two of them fit together."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import zip_longest
from typing import Any

from emotk.errors import EmotkError
from emotk.settings import Value, typed

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Step:
    """A command and the settings that shaped its output. Paths and data are no part of it."""

    command: str
    settings: Mapping[str, Value] = field(default_factory=dict)

    def __str__(self) -> str:
        options = (f"--{name}={typed(value)}" for name, value in self.settings.items())
        return " ".join([self.command, *options])


@dataclass(frozen=True)
class Timing:
    """Frame i covers `length` seconds from `start + i * shift`."""

    shift: float
    length: float
    start: float = 0.0


@dataclass(frozen=True)
class Lineage:
    """The history of a table. That of another tool's table is empty."""

    steps: tuple[Step, ...] = ()
    timing: Timing | None = None
    classes: tuple[str, ...] = ()
    """The names of the columns, in a table of scores."""
    is_ratings: bool = False
    """Whether those columns are predicted ratings, such as arousal, and not classes."""
    columns: tuple[str, ...] = ()
    """The names of the columns, in a table of features, where they are known."""

    def then(self, command: str, settings: Mapping[str, Value]) -> "Lineage":
        return replace(self, steps=(*self.steps, Step(command, settings)))

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **asdict(self)})

    @staticmethod
    def from_json(text: str | bytes, name: str) -> "Lineage":
        try:
            stored = json.loads(text)
            check_format(stored["format"], name)
            timing = stored["timing"]
            return Lineage(
                tuple(_step(each) for each in stored["steps"]),
                None if timing is None else Timing(**{k: float(v) for k, v in timing.items()}),
                tuple(str(each) for each in stored["classes"]),
                bool(stored.get("is_ratings")),
                tuple(str(each) for each in stored.get("columns", ())),
            )
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
            raise EmotkError(f"{name} is damaged: its lineage cannot be read.") from None


def _step(stored: dict[str, Any]) -> Step:
    if not all(isinstance(value, Value) for value in stored["settings"].values()):
        raise TypeError
    return Step(str(stored["command"]), stored["settings"])


def check_format(version: int, name: str) -> None:
    if version > FORMAT_VERSION:
        raise EmotkError(
            f"{name} has format {version}, but this emotk reads up to {FORMAT_VERSION}. "
            "Upgrade emotk."
        )


@dataclass(frozen=True)
class Difference:
    """The first point at which two histories part."""

    found: str
    wanted: str
    remedy: str


def difference(found: Lineage, wanted: Lineage) -> Difference | None:
    """Compare two histories. An empty one fits anything, and seeds do not count."""
    if not found.steps or not wanted.steps:
        return None
    for ours, theirs in zip_longest(found.steps, wanted.steps):
        if ours is None or theirs is None or ours.command != theirs.command:
            chain = ", then ".join(step.command for step in wanted.steps)
            return Difference(
                ours.command if ours else f"no {theirs.command}",
                theirs.command if theirs else f"no {ours.command}",
                f"Use the same steps: {chain}.",
            )
        for name in {**theirs.settings, **ours.settings}:
            have, want = (typed(step.settings.get(name, "unset")) for step in (ours, theirs))
            if have != want and name != "seed":
                value = "and the model's own UBM" if name == "ubm" else want
                remedy = f"Run {ours.command} again with --{name} {value}."
                return Difference(f"--{name} {have}", want, remedy)
    return None


def require_fit(found: Lineage, name: str, wanted: Lineage, other: str, verb: str) -> None:
    """Refuse table `name` unless it was made as `other` was `verb` ("made", "trained")."""
    if gap := difference(found, wanted):
        raise EmotkError(
            f"{name} was made with {gap.found}, but {other} was {verb} with {gap.wanted}.\n"
            f"{gap.remedy}"
        )
