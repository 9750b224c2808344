"""Tables as a step takes them: of the right shape, made as its own were, and in its order."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from emotk.errors import EmotkError, counted, some
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import Lineage, difference, require_fit
from emotk.tables.model_file import ModelFile

NAMES = "input_names"
"""In a model of several inputs, the names that they had in training."""


def require_features(table: Table) -> None:
    if table.lineage.classes:
        raise EmotkError(f"{table.name} holds scores, but features were expected.")


def as_matrix(entry: Entry) -> Entry:
    """A vector is one frame."""
    return entry if entry.values.ndim == 2 else replace(entry, values=entry.values[None])


def as_frames(table: Table) -> Iterator[Entry]:
    require_features(table)
    return map(as_matrix, table)


def fitted(entry: Entry, width: int, model: ModelFile) -> Entry:
    """The entry as frames of this width. It is the only check on features with no lineage."""
    if not entry.values.size:
        return replace(entry, values=entry.values.reshape(0, width))
    if entry.values.shape[-1] != width:
        raise EmotkError(
            f"{entry.key} has {entry.values.shape[-1]} values a frame, "
            f"but {model.name} was trained on {width}."
        )
    return as_matrix(entry)


def frames_for(model: ModelFile, width: int, table: Table) -> Iterator[Entry]:
    require_features(table)
    require_fit(table.lineage, table.name, model.inputs[0], model.name, "trained")
    return (fitted(entry, width, model) for entry in table)


class Named(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def lineage(self) -> Lineage: ...


Source = TypeVar("Source", bound=Named)


def names_of(tables: Sequence[Named]) -> dict[str, list[str]]:
    return {NAMES: [table.name for table in tables]} if len(tables) > 1 else {}


def _own_words(names: Sequence[str]) -> list[set[str]]:
    """What sets each name apart from the others: `mfcc` and `pitch` in dev/mfcc and dev/pitch."""
    words = [set(re.findall(r"[^\W\d_]+|\d+", name.lower())) for name in names]
    return [own.difference(*words[:at], *words[at + 1 :]) for at, own in enumerate(words)]


def _by_name(model: ModelFile, places: Sequence[int], sources: Sequence[Source]) -> list[Source]:
    """Match tables that lineage cannot tell apart by the words in their names, or refuse."""
    trained = model.texts.get(NAMES, ())
    if len(trained) == len(model.inputs):
        given = _own_words([each.name for each in sources])
        matches = [
            [at for at, own in enumerate(given) if own & words]
            for words in _own_words([trained[at] for at in places])
        ]
        if sorted(matches) == [[at] for at in range(len(sources))]:
            return [sources[at] for (at,) in matches]
    raise EmotkError(
        f"neither lineage nor their names say which of {model.name}'s inputs "
        f"{some(each.name for each in sources)} are.\n"
        f"Give --in-order, and the tables in the order of training. {' '.join(trained)}".strip()
    )


def _distance(found: Lineage, wanted: Lineage) -> int:
    words = [set(" ".join(map(str, each.history())).split()) for each in (found, wanted)]
    return len(words[0] ^ words[1])


def in_order_of(
    model: ModelFile, sources: Sequence[Source], in_order: bool = False
) -> list[Source]:
    """Match tables to a model's inputs by lineage; failing that by name, or `in_order` by order."""
    if len(sources) != len(model.inputs):
        raise EmotkError(
            f"{model.name} takes {counted(len(model.inputs), 'table')}, but got {len(sources)}."
        )
    wanted, left = dict(enumerate(model.inputs)), dict(enumerate(sources))
    fits = {
        (place, at): bool(lineage.steps and source.lineage.steps)
        for place, lineage in wanted.items()
        for at, source in left.items()
        if not difference(source.lineage, lineage)
    }
    matched: dict[int, Source] = {}
    # First come the pairs that both have lineage and no rival; then any that have no rival left.
    for by_lineage in (True, False):
        pairs = [
            p for p, sure in fits.items() if sure >= by_lineage and p[0] in wanted and p[1] in left
        ]
        for place, at in pairs:
            if sum(place == other or at == rival for other, rival in pairs) == 1:
                matched[place] = left.pop(at)
                del wanted[place]
    rest = list(left.values())
    for source in rest:
        if all(difference(source.lineage, lineage) for lineage in wanted.values()):
            nearest = min(wanted.values(), key=lambda lineage: _distance(source.lineage, lineage))
            require_fit(source.lineage, source.name, nearest, model.name, "trained")
    if rest and not in_order:
        rest = _by_name(model, list(wanted), rest)
    for (place, lineage), source in zip(wanted.items(), rest, strict=True):
        require_fit(source.lineage, source.name, lineage, model.name, "trained")
        matched[place] = source
    return [matched[place] for place in sorted(matched)]
