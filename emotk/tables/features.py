"""Tables as a model takes them: frames, made as the model's own were."""

from collections.abc import Iterator
from dataclasses import replace

from emotk.errors import EmotkError
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import require_fit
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
