"""Several tables as one: shards of features, or the scores of several folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from emotk.errors import EmotkError
from emotk.tables.entry import Entry
from emotk.tables.lineage import Lineage, difference, require_fit


def common_lineage(parts: Mapping[str, Lineage]) -> Lineage:
    """The lineage of tables joined, given that of each by name. Unlike features are refused."""
    if not parts:
        return Lineage()
    name, first = max(parts.items(), key=lambda part: bool(part[1].steps))
    for other_name, other in parts.items():
        if bool(other.classes) != bool(first.classes):
            raise EmotkError(f"only one of {name} and {other_name} holds scores.")
        if not first.classes:
            require_fit(other, other_name, first, name, "made")
    # Folds may each have chosen their own settings; their scores then have no one history.
    is_alike = all(each.steps and not difference(each, first) for each in parts.values())
    return Lineage(
        first.steps if is_alike else (),
        first.timing if all(each.timing == first.timing for each in parts.values()) else None,
        tuple(sorted({each for part in parts.values() for each in part.classes})),
        first.is_ratings,
        first.columns,
    )


def with_classes(entry: Entry, have: Sequence[str], want: Sequence[str]) -> Entry:
    """Order scores by class name. A class that a fold never learned can never win in it."""
    if have == want:
        return entry
    if entry.values.shape[-1] != len(have):
        raise EmotkError(f"{entry.key} does not have one score for each of {len(have)} classes.")
    values = np.full((*entry.values.shape[:-1], len(want)), -np.inf, np.float32)
    values[..., [want.index(each) for each in have]] = entry.values
    return replace(entry, values=values)
