"""The graphs of formats 1 and 2, which kept a transform's arrays inside lineage, in base64."""

import base64
import io
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from emotk.tables import upgrade
from emotk.tables.lineage import Lineage, checked_settings
from emotk.tables.node import AUDIO, GIVEN, Node
from emotk.tables.training_set import TrainingSet
from emotk.tables.upgrade import Record


def _node(kind: str, stored: Record, inputs: Sequence[Node], arrays: Record, **more: Any) -> Node:
    lineage = Lineage.from_record(upgrade.lineage(stored))
    if kind == "pool-feats" and lineage.operations[-1].digest:
        kind = "supervector"
    training = TrainingSet(
        fingerprints=set(map(int, arrays.pop("seen_audio", ()))),
        speakers=set(map(str, arrays.pop("seen_speakers", ()))),
    )
    inputs = [AUDIO] if kind == "extract-feats" else inputs
    return Node(kind, lineage, inputs, training, arrays, **more)


def made_by(stored: Record, name: str) -> Node:
    """The steps that made a table of this lineage, as far back as it has their arrays."""
    *earlier, last = stored["steps"] or [{"command": "", "settings": {}}]
    command, settings = last["command"], last["settings"]
    arrays = {
        key: np.lib.format.read_array(io.BytesIO(base64.b64decode(text)))
        for key, text in last.get("parameters", {}).items()
    }
    is_complete = {
        "extract-feats": not earlier,
        "pool-feats": arrays or "ubm" not in settings,
        "warp-feats": arrays or settings.get("by") != "speaker",
        "select-frames": arrays,
    }
    if not is_complete.get(command):
        return _node(GIVEN, stored, [], {}, name=name)
    sources = list(last.get("inputs", ()))
    if "ubm" not in settings:  # a supervector's earlier steps are those of its UBM
        sources.insert(0, {"steps": earlier, "timing": None, "classes": []})
    return _node(command, stored, [made_by(each, name) for each in sources], arrays, name=name)


def parts_of_system(file: Node) -> list[Node]:
    """Format 2 packed each step with its sources, so its one part is the last step. Format 1
    packed the models alone, which must be assembled again."""
    nodes: list[Node] = []
    is_wired = "least_fits" not in file.arrays
    for at, record in enumerate(map(json.loads, file.text("steps"))):
        if is_wired:
            inputs = [nodes[each] for each in record["sources"]]
        else:
            inputs = [made_by(json.loads(each), file.name) for each in record["inputs"]]
        prefix, lineage = f"{at}.", json.loads(record["lineage"])
        arrays = {k.removeprefix(prefix): v for k, v in file.arrays.items() if k.startswith(prefix)}
        texts = {name: list(map(str, text)) for name, text in record.get("texts", {}).items()}
        options = checked_settings(record.get("options", {}))
        more = {"texts": texts, "options": options, "name": file.name}
        nodes.append(_node(record["kind"], lineage, inputs, arrays, **more))
    return nodes[-1:] if is_wired else nodes
