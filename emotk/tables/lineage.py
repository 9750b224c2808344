"""What a table or model was made by, and whether two of them fit together."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from emotk.errors import EmotkError
from emotk.settings import Value, typed

FORMAT_VERSION = 3
_UNSET = {"precision": "float32"}
"""What format 1 meant by leaving a setting out, where it is now always recorded."""


@dataclass(frozen=True)
class Step:
    """A command and the settings that shaped its output. Paths are no part of it."""

    command: str
    settings: Mapping[str, Value] = field(default_factory=dict)
    inputs: tuple["Lineage", ...] = ()
    """The tables that it took, where the steps before it do not already describe them."""
    parameters: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """The arrays that a transform needs to run again on new audio, such as its UBM, in base64."""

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

    def then(
        self,
        command: str,
        settings: Mapping[str, Value],
        inputs: Iterable["Lineage"] = (),
        parameters: Mapping[str, str] | None = None,
    ) -> "Lineage":
        step = Step(command, settings, tuple(inputs), parameters or {})
        return replace(self, steps=(*self.steps, step))

    def history(self) -> tuple[Step, ...]:
        """All steps in order. A first step that joined several tables follows all of theirs."""
        inputs = self.steps[0].inputs if self.steps else ()
        return (*(step for each in inputs for step in each.history()), *self.steps)

    def outline(self) -> "Lineage":
        """The same history without parameters and names of columns, which are bulky."""
        steps = (
            Step(step.command, step.settings, tuple(each.outline() for each in step.inputs))
            for step in self.steps
        )
        return replace(self, steps=tuple(steps), columns=())

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT_VERSION, **vars(self)}, default=vars)

    @staticmethod
    def from_json(text: str | bytes, name: str) -> "Lineage":
        try:
            stored = json.loads(text)
            check_format(stored["format"], name)
            return _lineage(stored)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
            raise EmotkError(f"{name} is damaged: its lineage cannot be read.") from None


def _lineage(stored: dict[str, Any]) -> Lineage:
    timing = stored["timing"]
    return Lineage(
        tuple(_step(each) for each in stored["steps"]),
        None if timing is None else Timing(**{k: float(v) for k, v in timing.items()}),
        tuple(str(each) for each in stored["classes"]),
        bool(stored.get("is_ratings")),
        tuple(str(each) for each in stored.get("columns", ())),
    )


def _step(stored: dict[str, Any]) -> Step:
    settings = stored["settings"]
    if not all(isinstance(value, Value) for value in settings.values()):
        raise TypeError
    if stored["command"] == "extract-feats" and settings.get("type") in ("f0", "pitch", "voice"):
        # Format 1 recorded the option, though these types have always analysed at 8 kHz.
        settings = settings | {"sample-rate": 8000}
    return Step(
        str(stored["command"]),
        settings,
        tuple(_lineage(each) for each in stored.get("inputs", ())),
        {name: str(text) for name, text in stored.get("parameters", {}).items()},
    )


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
    """Compare two histories. An empty one fits anything, and seeds do not count.

    Scores may be from a retrained model, so for them the identity of a UBM does not count either.
    """
    histories = [found.history(), wanted.history()]
    if not all(histories):
        return None
    if any(each[0].command == "fuse" for each in histories):  # format 1 left out what was fused
        histories = [each[-min(map(len, histories)) :] for each in histories]
    ignored = {"seed", "ubm"} if wanted.classes else {"seed"}
    for ours, theirs in zip_longest(*histories):
        if ours is None or theirs is None or ours.command != theirs.command:
            chain = ", then ".join(step.command for step in histories[1])
            return Difference(
                ours.command if ours else f"no {theirs.command}",
                theirs.command if theirs else f"no {ours.command}",
                f"Use the same steps: {chain}.",
            )
        for name in {**theirs.settings, **ours.settings}:
            unset = _UNSET.get(name, "unset")
            have, want = (typed(step.settings.get(name, unset)) for step in (ours, theirs))
            if have != want and name not in ignored:
                value = "and the model's own UBM" if name == "ubm" else want
                change = f"without --{name}" if want == "unset" else f"with --{name} {value}"
                return Difference(f"--{name} {have}", want, f"Run {ours.command} again {change}.")
    return None


def require_fit(found: Lineage, name: str, wanted: Lineage, other: str, verb: str) -> None:
    """Refuse table `name` unless it was made as `other` was `verb` ("made", "trained")."""
    if gap := difference(found, wanted):
        raise EmotkError(
            f"{name} was made with {gap.found}, but {other} was {verb} with {gap.wanted}.\n"
            f"{gap.remedy}"
        )
