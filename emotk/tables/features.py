"""Tables as a model takes them: made as the model's own were."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from emotk.errors import EmotkError, counted
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import Lineage, difference, require_fit
from emotk.tables.model_file import ModelFile


def as_frames(table: Table) -> Iterator[Entry]:
    """Give each entry as a matrix; a vector is one frame."""
    if table.lineage.classes:
        raise EmotkError(f"{table.name} holds scores, but features were expected.")
    return (
        each if each.values.ndim == 2 else replace(each, values=each.values[None]) for each in table
    )


def frames_for(model: ModelFile, width: int, table: Table) -> Iterator[Entry]:
    """Refuse features that do not fit the model, by their lineage or else by their width."""
    entries = as_frames(table)
    require_fit(table.lineage, table.name, model.inputs[0], model.name, "trained")

    def fitted(entry: Entry) -> Entry:
        if not entry.values.size:
            return replace(entry, values=entry.values.reshape(0, width))
        if entry.values.shape[1] != width:
            raise EmotkError(
                f"{table.name}: {entry.key} has {entry.values.shape[1]} values a frame, "
                f"but {model.name} was trained on {width}."
            )
        return entry

    return map(fitted, entries)


class Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def lineage(self) -> Lineage: ...


Source = TypeVar("Source", bound=Named)


def _likeness(found: Lineage, wanted: Lineage) -> float:
    """So that a refusal names the nearest miss. A table with no lineage fits anything."""
    words = [set(" ".join(map(str, each.steps)).split()) for each in (found, wanted)]
    return -len(words[0] ^ words[1]) if found.steps and wanted.steps else 0


def in_order_of(model: ModelFile, sources: Sequence[Source]) -> list[Source]:
    """Match tables to a model's inputs by their settings; those with no lineage, by their order."""
    if len(sources) != len(model.inputs):
        raise EmotkError(
            f"{model.name} takes {counted(len(model.inputs), 'table')}, but got {len(sources)}."
        )
    matched: dict[int, Source] = {}
    left = []
    for source in sources:
        places = [
            at
            for at, wanted in enumerate(model.inputs)
            if at not in matched and wanted.steps and not difference(source.lineage, wanted)
        ]
        if places and source.lineage.steps:
            matched[places[0]] = source
        else:
            left.append(source)
    for at, wanted in enumerate(model.inputs):
        if at not in matched:
            likeness = [_likeness(each.lineage, wanted) for each in left]
            matched[at] = left.pop(likeness.index(max(likeness)))
            require_fit(matched[at].lineage, matched[at].name, wanted, model.name, "trained")
    return [matched[at] for at in sorted(matched)]
