"""Model files: named arrays and lists of text, with lineage and what the model was trained on."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from emotk import files
from emotk.errors import EmotkError
from emotk.file_kinds import kind_of
from emotk.settings import Declared, Value
from emotk.tables.formats import hdf5
from emotk.tables.lineage import Lineage
from emotk.tables.text.names import RESERVED_GROUP, comparable_speaker
from emotk.tables.training_set import Seen


class Kind:
    """The kinds of model that are not classifiers. Those are in the registry of steps."""

    UBM = "ubm"
    STATISTICS = "gmm-statistics"
    FUSER = "fuser"
    SYSTEM = "system"


_DESCRIPTIONS = {
    Kind.UBM: ("a UBM", "train-ubm"),
    Kind.STATISTICS: ("GMM statistics", "acc-gmm-stats"),
    Kind.FUSER: ("a fuser", "fuse --train"),
    Kind.SYSTEM: ("a packed system", "pack-model"),
}
"""What each is called, and the command that makes it."""
_LEAST_CLASSES = {Kind.UBM: 0, Kind.STATISTICS: 1}


@dataclass(frozen=True)
class ModelFile:
    kind: str
    lineage: Lineage
    """All steps up to and including training, and the model's classes."""
    inputs: Sequence[Lineage]
    """What it must be given: one table, or several for a fuser."""
    seen: Seen
    arrays: Mapping[str, NDArray[Any]]
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    name: str = ""
    """The path that it was read from."""
    options: Mapping[str, Value] = field(default_factory=dict)
    """How to apply it, such as score's --top-gauss. Only a packed system stores them."""

    def description(self) -> str:
        return describe(self.kind, self.lineage)

    def array(self, name: str, *shape: int | None) -> NDArray[Any]:
        """A stored array that must be finite and have this shape; None matches any size."""
        array = self.arrays.get(name)
        if (
            array is None
            or array.ndim != len(shape)
            or any(want not in (None, have) for want, have in zip(shape, array.shape, strict=True))
            or not np.isfinite(array).all()
        ):
            raise hdf5.damaged(self.name)
        return array

    def text(self, name: str) -> Sequence[str]:
        if name not in self.texts:
            raise hdf5.damaged(self.name)
        return self.texts[name]

    def settings(self, kind: type[Declared]) -> Declared:
        """Those of the step that made the model."""
        return kind.from_options(self.lineage.steps[-1].settings)

    def checked(self) -> "ModelFile":
        """Refuse a stored model that lacks what all of its kind have."""
        classes = self.lineage.classes
        least = 1 if self.lineage.is_ratings else _LEAST_CLASSES.get(self.kind, 2)
        if not (
            self.lineage.steps
            and (self.inputs or self.kind == Kind.SYSTEM)
            and len(set(classes)) == len(classes) >= least
        ):
            raise hdf5.damaged(self.name)
        return self


def describe(kind: str, lineage: Lineage) -> str:
    """What an HDF5 file is, for messages and for the rule against replacing another kind."""
    if kind != hdf5.TABLE:
        return _DESCRIPTIONS[kind][0] if kind in _DESCRIPTIONS else "a classifier"
    if lineage.steps and lineage.steps[-1].command == "compute-warp-stats":
        return "warping statistics"
    return "an archive of scores" if lineage.classes else "an archive of features"


def _describe_file(path: Path) -> str:
    if not hdf5.is_hdf5(str(path)):
        return kind_of(path)
    try:
        # A look at the file does not make it an input.
        with files.tracking(), hdf5.open_file(str(path), "a file") as file:
            is_ours = RESERVED_GROUP in file
            return describe(*header_of(str(path))) if is_ours else "an HDF5 file of another program"
    except EmotkError:
        return ""  # messages tell users to make a damaged file again


def publish_hdf5(path: str, kind: str, lineage: Lineage) -> AbstractContextManager[Path]:
    return files.publish(path, describe(kind, lineage), _describe_file)


def write_model(path: str, model: ModelFile) -> None:
    if path == "-" or path.endswith((".tsv", ".scp", ".ark")):
        raise EmotkError(f"{path} names a table. The last argument is the model, such as model.h5.")
    with (
        publish_hdf5(path, model.kind, model.lineage) as aside,
        hdf5.create_file(aside, model.kind, model.lineage) as file,
    ):
        reserved = file[RESERVED_GROUP].id
        hdf5.write_strings(reserved, "inputs", [each.to_json() for each in model.inputs])
        hdf5.write_strings(reserved, "speakers", sorted(model.seen.speakers))
        for name in ("fingerprints", "contents"):
            marks = np.array(sorted(getattr(model.seen, name)), np.uint64)
            hdf5.write_array(reserved, name, marks)
        hdf5.write_strings(reserved, "texts", list(model.texts))
        for name, strings in model.texts.items():
            hdf5.write_strings(file.id, name, strings)
        for name, array in model.arrays.items():
            hdf5.write_array(file.id, name, array)


def _read(file: h5py.File, path: str, wanted: str) -> ModelFile:
    reserved = hdf5.reserved_group(file, path)
    kind, lineage = hdf5.read_header(reserved, path)
    if wanted and kind != wanted:
        name, command = _DESCRIPTIONS[wanted]
        raise EmotkError(f"{path} is {describe(kind, lineage)}, not {name}. Run {command}.")
    if kind == hdf5.TABLE:
        raise EmotkError(f"{path} is {describe(kind, lineage)}, but a model was expected.")
    texts = hdf5.read_strings(reserved, "texts", path)
    arrays = set(file) - {RESERVED_GROUP, *texts}
    return ModelFile(
        kind,
        lineage,
        [Lineage.from_json(each, path) for each in hdf5.read_strings(reserved, "inputs", path)],
        Seen(
            set(hdf5.read_array(reserved, "fingerprints", path, "u").tolist()),
            set(hdf5.read_array(reserved, "contents", path, "u").tolist()),
            set(map(comparable_speaker, hdf5.read_strings(reserved, "speakers", path))),
        ),
        {name: hdf5.read_array(file.id, name, path) for name in sorted(arrays)},
        {name: hdf5.read_strings(file.id, name, path) for name in texts},
        path,
    ).checked()


def read_model(path: str, kind: str = "") -> ModelFile:
    """Read a model, which must be of this `Kind` if one is given."""
    with hdf5.open_file(path, "a model") as file:
        try:
            return _read(file, path, kind)
        except hdf5.FAULTS:
            raise hdf5.damaged(path) from None


def header_of(path: str) -> tuple[str, Lineage]:
    with hdf5.open_file(path, "a table or model") as file:
        try:
            return hdf5.read_header(hdf5.reserved_group(file, path), path)
        except hdf5.FAULTS:
            raise hdf5.damaged(path) from None
