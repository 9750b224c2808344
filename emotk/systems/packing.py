"""A system's graph in one model file, with no audio, key or speaker of its training data."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from emotk.errors import EmotkError
from emotk.steps.inputs import INPUT_NAMES
from emotk.systems.assembly import assemble
from emotk.systems.graph import require_audio_inputs
from emotk.tables.formats.old_graphs import parts_of_system
from emotk.tables.lineage import Lineage, reading_record
from emotk.tables.model_file import ModelKind, describe, read_model
from emotk.tables.node import Node, in_order, rebuilt
from emotk.tables.training_set import TrainingSet

STARTER = "starter"
_REMEDIES = {ModelKind.STATISTICS: "Run update-map.", ModelKind.UBM: "Run map-adapt."}
_RESULT_FIELDS = ("protocol", "count", "uar", "accuracy", "interval", "per_class", "targets")


@dataclass(frozen=True)
class Packed:
    output: Node
    result: Mapping[str, Any] = field(default_factory=dict)
    """The cross-validated result, as evaluate wrote it, if there is one."""
    adaptation: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """What adapt-model keeps of the labelled clips that it has learned from."""


def _anonymous(node: Node) -> Node:
    if not node.training.speakers:
        return node
    texts = {name: text for name, text in node.texts.items() if name != INPUT_NAMES}
    return replace(node, texts=texts, training=TrainingSet(node.training.fingerprints, set(), {""}))


def pack(system: Packed) -> Node:
    """The model to store, whose one input is the system's output."""
    require_audio_inputs(system.output)
    output = system.output.lineage
    lineage = Lineage(classes=output.classes, is_ratings=output.is_ratings).then("pack-model", {})
    result = {name: system.result[name] for name in _RESULT_FIELDS if name in system.result}
    inputs, texts = [rebuilt(system.output, _anonymous)], {"result": [json.dumps(result)]}
    return Node(ModelKind.SYSTEM, lineage, inputs, arrays=system.adaptation, texts=texts)


def training_fingerprints(output: Node) -> set[int]:
    """Of all the audio that any step learned from. Formats 1 and 2 packed none."""
    return set().union(*(node.training.fingerprints for node in in_order(output)))


def model_path(name: str) -> str:
    """`starter` is the model that ships, unless a file here has that name."""
    is_starter = name == STARTER and not Path(name).is_file()
    return str(Path(__file__).with_name("starter.h5")) if is_starter else name


def read_system(path: str) -> Packed:
    """Open any model that gives scores, packed or not."""
    file = read_model(model_path(path))
    if file.kind != ModelKind.SYSTEM:
        if file.kind == ModelKind.STATISTICS or not file.lineage.classes:
            remedy = _REMEDIES.get(file.kind, "Train a classifier on its output.")
            found = describe(file.kind, file.lineage)
            raise EmotkError(f"{path} is {found}, not a classifier. {remedy}")
        return Packed(assemble([file]))
    with reading_record(path, "steps"):
        result = dict(json.loads(file.text("result")[0]))
        if file.inputs:
            return Packed(file.inputs[0], result, file.arrays)
        return Packed(assemble(parts_of_system(file), is_in_order=True), result)
