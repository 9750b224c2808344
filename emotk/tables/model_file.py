"""Model files: a node's arrays and texts, its training set, and the graph of its inputs."""

from contextlib import AbstractContextManager
from pathlib import Path

import h5py
import numpy as np

from emotk import files
from emotk.errors import EmotkError, damaged
from emotk.file_kinds import kind_of
from emotk.tables.formats import hdf5
from emotk.tables.lineage import FEATURES, DataKind, Lineage
from emotk.tables.node import Node
from emotk.tables.text.names import RESERVED_GROUP, comparable_speaker
from emotk.tables.training_set import TrainingSet


class ModelKind:
    """The kinds of model that commands ask for by name. The others are kinds of step."""

    UBM = "ubm"
    STATISTICS = "gmm-statistics"
    FUSER = "fuser"
    SYSTEM = "system"


_DESCRIPTIONS = {
    ModelKind.UBM: ("a UBM", "train-ubm"),
    ModelKind.STATISTICS: ("GMM statistics", "acc-gmm-stats"),
    ModelKind.FUSER: ("a fuser", "fuse --train"),
    ModelKind.SYSTEM: ("a packed system", "pack-model"),
}
"""What each is called, and the command that makes it."""


def describe(kind: str, lineage: Lineage) -> str:
    """What an HDF5 file is, for messages and for the rule against replacing another kind."""
    if kind in _DESCRIPTIONS:
        return _DESCRIPTIONS[kind][0]
    if kind != hdf5.TABLE:
        return "a classifier" if lineage.classes else "a transform"
    if lineage.kind == DataKind.STATISTICS:
        return "warping statistics"
    if lineage.kind is None or lineage.kind in FEATURES:
        return "an archive of features"
    return f"an archive of {lineage.kind.value}"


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


def write_model(path: str, model: Node) -> None:
    if path == "-" or path.endswith((".tsv", ".scp", ".ark", ".pipe")):
        raise EmotkError(f"{path} names a table. The last argument is the model, such as model.h5.")
    inputs = Node("inputs", Lineage(), model.inputs)
    with (
        publish_hdf5(path, model.kind, model.lineage) as aside,
        hdf5.create_file(aside, model.kind, model.lineage, inputs) as file,
    ):
        reserved = file[RESERVED_GROUP].id
        hdf5.write_strings(reserved, "speakers", sorted(model.training.speakers))
        for name in ("fingerprints", "contents"):
            marks = np.array(sorted(getattr(model.training, name)), np.uint64)
            hdf5.write_array(reserved, name, marks)
        hdf5.write_strings(reserved, "texts", list(model.texts))
        for name, strings in model.texts.items():
            hdf5.write_strings(file.id, name, strings)
        for name, array in model.arrays.items():
            hdf5.write_array(file.id, name, array)


def _read(file: h5py.File, path: str, wanted: str) -> Node:
    reserved = hdf5.reserved_group(file, path)
    kind, lineage = hdf5.read_header(reserved, path)
    if wanted and kind != wanted:
        name, command = _DESCRIPTIONS[wanted]
        raise EmotkError(f"{path} is {describe(kind, lineage)}, not {name}. Run {command}.")
    if kind == hdf5.TABLE:
        raise EmotkError(f"{path} is {describe(kind, lineage)}, but a model was expected.")
    texts = hdf5.read_strings(reserved, "texts", path)
    arrays = set(file) - {RESERVED_GROUP, *texts}
    graph = hdf5.read_graph(reserved, kind, path)
    if graph is None or not lineage.operations or not (graph.inputs or kind == ModelKind.SYSTEM):
        raise damaged(path)
    return Node(
        kind,
        lineage,
        graph.inputs,
        TrainingSet(
            set(hdf5.read_array(reserved, "fingerprints", path, "u").tolist()),
            set(hdf5.read_array(reserved, "contents", path, "u").tolist()),
            set(map(comparable_speaker, hdf5.read_strings(reserved, "speakers", path))),
        ),
        {name: hdf5.read_array(file.id, name, path) for name in sorted(arrays)},
        {name: hdf5.read_strings(file.id, name, path) for name in texts},
        name=path,
    )


def read_model(path: str, kind: str = "") -> Node:
    """Read a model, which must be of this `ModelKind` if one is given."""
    with hdf5.open_file(path, "a model") as file, hdf5.refusing_damage(path):
        return _read(file, path, kind)


def header_of(path: str) -> tuple[str, Lineage]:
    with hdf5.open_file(path, "a table or model") as file, hdf5.refusing_damage(path):
        return hdf5.read_header(hdf5.reserved_group(file, path), path)
