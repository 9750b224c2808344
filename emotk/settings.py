"""Settings, declared once. Options, help, validation and lineage all come from the declaration."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from emotk.errors import EmotkError

Value = bool | int | float | str
T = TypeVar("T", bound=Value)
Declared = TypeVar("Declared", bound="Settings")

_ACCEPTED: dict[type, type] = {bool: Integral, int: Integral, float: Real, str: str}


@dataclass(frozen=True)
class Declaration:
    help: str
    low: float | None
    high: float | None
    choices: Sequence[str]
    implied: Value | None

    def allowed(self) -> str:
        """Describe the values that are accepted; empty if any is."""
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.low is not None and self.high is not None:
            return f"from {self.low:g} to {self.high:g}"
        if self.high is not None:
            return f"at most {self.high:g}"
        return "" if self.low is None else f"at least {self.low:g}"

    def accepts(self, value: Value) -> bool:
        if isinstance(value, str):
            return not self.choices or value in self.choices
        return (
            abs(value) < math.inf
            and (self.low is None or value >= self.low)
            and (self.high is None or value <= self.high)
        )


def setting(
    default: T,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Sequence[str] = (),
    implied: T | None = None,
) -> T:
    """Declare a field of a `Settings` class. The default's type is the option's type.

    `implied` is what a lineage without this setting means. A setting that is added after a release
    needs one, so that stored tables and models keep their meaning.
    """
    declaration = Declaration(help, low, high, choices, implied)
    return field(default=default, metadata={"setting": declaration})


def option_name(field_name: str) -> str:
    return field_name.replace("_", "-")


def typed(value: Value) -> str:
    """Spell a value as users type it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Settings:
    """Base of the settings classes. Extend `__post_init__` for rules that span fields."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            declaration, value = declared.metadata["setting"], getattr(self, declared.name)
            if not issubclass(type(value), _ACCEPTED[kind := type(declared.default)]):
                raise EmotkError(
                    f"--{option_name(declared.name)} is {value!r:.60}, not {kind.__name__}."
                )
            if not declaration.accepts(value):
                raise EmotkError(
                    f"--{option_name(declared.name)} is {typed(value)}, but must be "
                    f"{'finite' if value == math.inf else declaration.allowed() or 'finite'}."
                )

    @classmethod
    def from_options(cls: type[Declared], options: Mapping[str, Any]) -> Declared:
        """The settings that lineage recorded."""
        names = {option_name(each.name): each.name for each in fields(cls)}
        if unknown := options.keys() - names.keys():
            raise EmotkError(f"there is no setting {min(unknown)} among {', '.join(names)}.")
        implied = {each.name: each.metadata["setting"].implied for each in fields(cls)}
        given = {names[name]: value for name, value in options.items()}
        return cls(**{name: v for name, v in (implied | given).items() if v is not None})

    def as_options(self) -> dict[str, Any]:
        """The values under their option names, as lineage records them."""
        return {
            option_name(each.name): getattr(self, each.name)
            for each in fields(self)
            if getattr(self, each.name) != each.metadata["setting"].implied
        }
