"""A system's graph in one model file, with no audio, key or speaker of its training data."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emotk import steps
from emotk.errors import EmotkError
from emotk.steps.inputs import NAMES
from emotk.steps.ubm import identity_of, ubm_of
from emotk.systems.assembly import FRONT_END, Node, assemble, require_audio_inputs
from emotk.tables.entry import NO_FINGERPRINT
from emotk.tables.formats import hdf5
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import Kind, ModelFile, read_model
from emotk.tables.training_set import Seen

STARTER = "starter"
_ADAPTATION = "adaptation."
_RESULT_FIELDS = ("protocol", "count", "uar", "accuracy", "interval", "per_class", "targets")


@dataclass(frozen=True)
class Packed:
    nodes: Sequence[Node]
    result: Mapping[str, Any] = field(default_factory=dict)
    """The cross-validated result, as evaluate wrote it, if there is one."""
    adaptation: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """What adapt-model keeps of the labelled clips that it has learned from."""


def training_fingerprints(nodes: Sequence[Node]) -> set[int]:
    """Of all the audio that any step learned from. NO_FINGERPRINT means that some is not known."""
    return set().union(*(node.file.seen.fingerprints for node in nodes))


def pack(system: Packed) -> ModelFile:
    require_audio_inputs(system.nodes)
    records, arrays = [], dict[str, Any]()
    for at, node in enumerate(system.nodes):
        file = node.file
        record = {
            "kind": file.kind,
            "lineage": replace(file.lineage.outline(), columns=file.lineage.columns).to_json(),
            "inputs": [each.outline().to_json() for each in file.inputs],
            "sources": node.sources,
            "options": file.options,
            "texts": {name: text for name, text in file.texts.items() if name != NAMES},
        }
        records.append(json.dumps(record))
        arrays |= {f"{at}.{name}": array for name, array in file.arrays.items()}
    summary = {name: system.result[name] for name in _RESULT_FIELDS if name in system.result}
    output = system.nodes[-1].file.lineage
    lineage = Lineage(classes=output.classes, is_ratings=output.is_ratings).then("pack-model", {})
    texts = {"steps": records, "result": [json.dumps(summary)]}
    arrays |= {_ADAPTATION + name: array for name, array in system.adaptation.items()}
    seen = Seen(training_fingerprints(system.nodes))
    return ModelFile(Kind.SYSTEM, lineage, [], seen, arrays, texts)


def with_least_fits(nodes: Sequence[Node], least_fits: Mapping[str, float]) -> list[Node]:
    """Give supervector steps, by their UBM's identity, the fit under which audio is unusual."""

    def marked(file: ModelFile) -> ModelFile:
        fit = least_fits.get(str(file.lineage.steps[-1].settings.get("ubm")))
        return replace(file, arrays={**file.arrays, "least_fit": np.array([fit])}) if fit else file

    return [replace(node, file=marked(node.file)) if node.sources else node for node in nodes]


def _arrays_under(prefix: str, file: ModelFile) -> dict[str, NDArray[Any]]:
    return {k.removeprefix(prefix): each for k, each in file.arrays.items() if k.startswith(prefix)}


def _part(file: ModelFile, at: int, record: Mapping[str, Any]) -> ModelFile:
    return ModelFile(
        record["kind"],
        Lineage.from_json(record["lineage"], file.name),
        [Lineage.from_json(each, file.name) for each in record["inputs"]],
        # Formats 1 and 2 kept no fingerprints, and no format keeps speakers.
        Seen(file.seen.fingerprints or {NO_FINGERPRINT}, set(), {""}),
        _arrays_under(f"{at}.", file),
        {name: list(map(str, text)) for name, text in record.get("texts", {}).items()},
        file.name,
        dict(record.get("options", {})),
    )


def _unpack(file: ModelFile) -> list[Node]:
    records = [json.loads(each) for each in file.texts["steps"]]
    parts = [_part(file, at, record) for at, record in enumerate(records)]
    if "least_fits" in file.arrays:  # format 1 held the models, and left their wiring to lineage
        ubms = [identity_of(ubm_of(each)) for each in parts if each.kind == Kind.UBM]
        fits = dict(zip(ubms, file.array("least_fits", len(ubms)).tolist(), strict=True))
        return with_least_fits(assemble([each.checked() for each in parts], in_order=True), fits)
    nodes = [Node(p, tuple(record["sources"])) for p, record in zip(parts, records, strict=True)]
    for at, node in enumerate(nodes):
        is_wired = len(node.sources) == len(node.file.inputs) and set(node.sources) <= set(
            range(at)
        )
        kinds = steps.REGISTRY if node.sources else [FRONT_END]
        if not (is_wired and node.file.kind in kinds and node.file.lineage.steps):
            raise hdf5.damaged(file.name)
    nodes[-1].file.checked()
    return nodes


def model_path(name: str) -> str:
    """`starter` is the model that ships, unless a file here has that name."""
    is_starter = name == STARTER and not Path(name).is_file()
    return str(Path(__file__).with_name("starter.h5")) if is_starter else name


def read_system(path: str) -> Packed:
    """Open any model that gives scores, packed or not."""
    file = read_model(model_path(path))
    if file.kind != Kind.SYSTEM:
        if file.kind not in steps.REGISTRY or not file.lineage.classes:
            remedy = "update-map" if file.kind == Kind.STATISTICS else "map-adapt"
            raise EmotkError(f"{path} is {file.description()}, not a classifier. Run {remedy}.")
        return Packed(assemble([file]))
    try:
        result = dict(json.loads(file.texts["result"][0]))
        return Packed(_unpack(file), result, _arrays_under(_ADAPTATION, file))
    except (KeyError, ValueError, TypeError, IndexError, AttributeError, RecursionError):
        raise hdf5.damaged(path) from None
