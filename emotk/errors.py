"""The one error that users see, and the wording that messages share."""

from collections import Counter
from collections.abc import Iterable


class EmotkError(Exception):
    """Bad input. The message names the file, line or key, the value, and what would work."""


def some(names: Iterable[str], most: int = 5) -> str:
    """List the first few names in order, and count the rest."""
    ordered = sorted(names)
    shown = ", ".join(ordered[:most])
    return shown if len(ordered) <= most else f"{shown} and {len(ordered) - most:,} more"


def counted(count: int, noun: str, plural: str = "") -> str:
    """Write "1 frame" or "1,200 frames"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def tallied(names: Iterable[str]) -> str:
    """Write "anger (3), fear (12)"."""
    return ", ".join(f"{name} ({count:,})" for name, count in sorted(Counter(names).items()))


def excerpt(text: str, most: int = 60) -> str:
    """Quote a value from a user's file, short enough for a one-line message."""
    return repr(text if len(text) <= most else text[:most] + "...")


def damaged(path: str) -> EmotkError:
    return EmotkError(f"{path} is damaged or cut short. Make it again.")
