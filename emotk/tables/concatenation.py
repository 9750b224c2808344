"""Several tables as one: shards of features, or the scores of several folds."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from emotk.errors import EmotkError
from emotk.tables.compatibility import difference, require_fit
from emotk.tables.entry import Entry
from emotk.tables.lineage import DataKind, Lineage


def common_lineage(parts: Mapping[str, Lineage]) -> Lineage:
    """The lineage of tables joined, given that of each by name. Unlike features are refused."""
    if not parts:
        return Lineage()
    name, first = max(parts.items(), key=lambda part: bool(part[1].operations))
    for other_name, other in parts.items():
        for kind in (DataKind.SCORES, DataKind.TEXT):
            if (other.kind == kind) != (first.kind == kind):
                raise EmotkError(f"only one of {name} and {other_name} holds {kind.value}.")
        if not first.classes:
            require_fit(other, other_name, first, name, "made")
    # Folds may each have chosen their own settings; their scores then have no one history.
    is_alike = all(each.operations and not difference(each, first) for each in parts.values())
    has_one_timing = all(each.timing == first.timing for each in parts.values())
    return replace(
        first,
        operations=first.operations if is_alike else (),
        timing=first.timing if has_one_timing else None,
        classes=tuple(sorted({each for part in parts.values() for each in part.classes})),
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
