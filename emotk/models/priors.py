"""Parsing and formatting the class priors of --class-priors."""

from collections.abc import Mapping, Sequence

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, excerpt, some

EQUAL = "equal"


def parse_priors(text: str, classes: Sequence[str]) -> Floats:
    """From `equal` or CLASS=SHARE,..., shares in the order of `classes` that sum to 1."""
    try:
        if text.strip().lower() == EQUAL:
            return np.full(len(classes), 1 / len(classes))
        pairs = (each.rsplit("=", 1) for each in text.split(","))
        given = {name.strip(): float(share) for name, share in pairs}
        if given.keys() != set(classes) or not all(0 < each < np.inf for each in given.values()):
            raise ValueError
    except ValueError:
        raise EmotkError(
            f"--class-priors is {excerpt(text)}, but must be {EQUAL}, or CLASS=SHARE, over 0, for "
            f"each of {some(classes, 20)}."
        ) from None
    total = sum(given.values())
    return np.array([given[name] / total for name in classes])


def mostly_one_class(count: int, which: int, share: float) -> Floats:
    """Priors in which one class has `share`, and the others divide the rest equally."""
    priors = np.full(count, (1 - share) / (count - 1))
    priors[which] = share
    return priors


def format_priors(priors: Mapping[str, float] | str | None) -> str:
    """The Python API's priors as a value of --class-priors; "" for None."""
    if isinstance(priors, str):
        return priors
    return ",".join(f"{name}={share}" for name, share in (priors or {}).items())


def format_shares(classes: Sequence[str], shares: Floats) -> str:
    """For people to read, such as "anger 5%, neutral 95%"."""
    return ", ".join(f"{name} {share:.0%}" for name, share in zip(classes, shares, strict=True))
