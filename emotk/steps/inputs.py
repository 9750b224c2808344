"""Tables as a step takes them: of the right kind, made as its own were, and in its order."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from emotk.errors import EmotkError, counted, some
from emotk.tables.compatibility import difference, require_fit
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import FEATURES, DataKind, Lineage
from emotk.tables.node import Node

INPUT_NAMES = "input_names"
"""In a model of several inputs, the names that they had in training."""
_REMEDIES_FOR_VECTORS = {DataKind.FRAMES: " Run pool-feats.", DataKind.SCORES: " See fuse."}

TableOrNode = TypeVar("TableOrNode", Table, Node)


def require_kind(table: Table, takes: Collection[DataKind]) -> None:
    found = table.lineage.kind
    if found in takes or (found is None and not FEATURES.isdisjoint(takes)):
        return
    wanted = "features" if FEATURES.issubset(takes) else " or ".join(e.value for e in takes)
    only_vectors = set(takes) == {DataKind.VECTORS}
    remedy = _REMEDIES_FOR_VECTORS.get(found, "") if found and only_vectors else ""
    holds = found.value if found else "features"
    raise EmotkError(f"{table.name} holds {holds}, but {wanted} were expected.{remedy}")


def as_matrix(entry: Entry) -> Entry:
    """A vector is one frame."""
    return entry if entry.values.ndim == 2 else replace(entry, values=entry.values[None])


def as_frames(table: Table) -> Iterator[Entry]:
    require_kind(table, FEATURES)
    return map(as_matrix, table)


def with_width(entry: Entry, width: int, model: Node) -> Entry:
    """The entry as frames of this width. It is the only check on features with no lineage."""
    if not entry.values.size:
        return replace(entry, values=entry.values.reshape(0, width))
    if entry.values.shape[-1] != width:
        raise EmotkError(
            f"{entry.key} has {entry.values.shape[-1]} values a frame, "
            f"but {model.name} was trained on {width}."
        )
    return as_matrix(entry)


def require_fit_to(model: Node, table: Table) -> None:
    """Refuse features that were not made as those of the model's one input were."""
    require_kind(table, FEATURES)
    require_fit(table.lineage, table.name, model.inputs[0].lineage, model.name, "trained")


def frames_for(model: Node, width: int, table: Table) -> Iterator[Entry]:
    require_fit_to(model, table)
    return (with_width(entry, width, model) for entry in table)


def _differing_words(found: Lineage, wanted: Lineage) -> int:
    words = [set(" ".join(map(str, each.history())).split()) for each in (found, wanted)]
    return len(words[0] ^ words[1])


def most_alike(wanted: Lineage, tables: Sequence[Table]) -> Table | None:
    """The table that was most probably meant for an input, for an error message."""
    return min(tables, key=lambda each: _differing_words(each.lineage, wanted), default=None)


def _unique_matches(wanted: Sequence[Lineage], given: Sequence[Lineage]) -> dict[int, int]:
    """For some places in `wanted`, the place in `given` of the one table that can fill it.

    A table with no lineage fits any place, so pairs that both have lineage are bound first.
    """
    matched: dict[int, int] = {}
    for needs_lineage in (True, False):
        pairs = [
            (place, at)
            for place, lineage in enumerate(wanted)
            for at, found in enumerate(given)
            if place not in matched and at not in matched.values()
            if not difference(found, lineage)
            if not needs_lineage or (lineage.operations and found.operations)
        ]
        for place, at in pairs:
            if sum(place == other or at == rival for other, rival in pairs) == 1:
                matched[place] = at
    return matched


def in_order_of(
    model: Node, sources: Sequence[TableOrNode], in_order: bool = False
) -> list[TableOrNode]:
    """Match tables to a model's inputs by lineage. With `in_order`, the rest go by position."""
    if len(sources) != len(model.inputs):
        raise EmotkError(
            f"{model.name} takes {counted(len(model.inputs), 'table')}, but got {len(sources)}."
        )
    wanted = [each.lineage for each in model.inputs]
    matched = _unique_matches(wanted, [each.lineage for each in sources])
    places = [place for place in range(len(wanted)) if place not in matched]
    rest = [at for at in range(len(sources)) if at not in matched.values()]
    for source in (sources[at] for at in rest):
        candidates = [wanted[place] for place in places]
        if all(difference(source.lineage, each) for each in candidates):
            nearest = min(candidates, key=lambda each: _differing_words(source.lineage, each))
            require_fit(source.lineage, source.name, nearest, model.name, "trained")
    if rest and not in_order:
        trained = " ".join(model.texts.get(INPUT_NAMES, ()))
        raise EmotkError(
            f"lineage does not say which of {model.name}'s inputs "
            f"{some(sources[at].name for at in rest)} are.\n"
            f"Give --in-order, and the tables in the order of training. {trained}".strip()
        )
    for place, at in zip(places, rest, strict=True):
        require_fit(sources[at].lineage, sources[at].name, wanted[place], model.name, "trained")
        matched[place] = at
    return [sources[matched[place]] for place in range(len(wanted))]
