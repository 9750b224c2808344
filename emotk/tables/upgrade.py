"""Records of formats 1 and 2, rewritten as those of format 3.

Those formats did not say what a step is, and kept a transform's arrays inside its lineage, in
base64. This is the one place that knows a step by the name of its command.
"""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Record = dict[str, Any]

_TRAINERS = ("map-adapt", "score-held-out", "convert-ngram", "fuse", "adapt-model")
_ENCODER_SETTINGS = {"precision": "float32", "normalise-frames": False, "deviation-step": 1}
_SCORE_SETTINGS = {"top-gauss": 10, "per-frame": False, "phone-weights": "all"}
_NO_HISTORY: Record = {"steps": [], "timing": None, "classes": []}


def _operations(stored: Record, earlier: Sequence[Record], classes: Sequence[str]) -> list[Record]:
    command, settings = stored["command"], dict(stored["settings"])
    previous = (earlier[-1]["same_as"] or earlier[-1]["command"]) if earlier else ""
    inputs, digest, same_as = stored.get("inputs", []), settings.pop("ubm", ""), ""
    if command == "extract-feats" and settings.get("type") in ("f0", "pitch", "voice"):
        settings["sample-rate"] = 8000  # format 1 recorded the option, which had no effect
    elif command == "extract-feats" and settings.get("type") == "encoder":
        settings = _ENCODER_SETTINGS | settings
    elif command == "score" or command == previous == "fuse":
        same_as = previous
    elif command == "fuse" and not (inputs or earlier):  # format 1 left out what was fused
        inputs = [{"steps": [], "timing": None, "classes": classes}]
    is_trainer = command.startswith("train-") or command in _TRAINERS
    operation = {
        "command": command,
        "settings": settings,
        "inputs": list(map(lineage, inputs)),
        "is_learned": bool(digest) or (is_trainer and not same_as),
        "digest": digest,
        "same_as": same_as,
    }
    if command != "score-held-out":
        return [operation]
    operation["same_as"] = "map-adapt"
    return [operation, operation | {"settings": _SCORE_SETTINGS, "is_learned": False}]


def lineage(stored: Mapping[str, Any]) -> Record:
    operations: list[Record] = []
    for each in stored["steps"]:
        operations += _operations(each, operations, stored["classes"])
    is_statistics = [each["command"] for each in operations[-1:]] == ["compute-warp-stats"]
    return {
        "operations": operations,
        "timing": stored["timing"],
        "classes": stored["classes"],
        "is_ratings": stored.get("is_ratings"),
        "columns": stored.get("columns", ()),
        "stated_kind": "warping statistics" if is_statistics else None,
        "keeps_scale": any(each["digest"] for each in operations),
    }


class OldGraph:
    """Gathers the records and arrays of a graph, as `node_records.decode` takes them."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self.arrays: dict[str, Any] = {}

    def add(
        self, kind: str, stored: Record, inputs: Sequence[int], arrays: Record, **more: Any
    ) -> int:
        """Add a node with the old lineage `stored`, and give its number."""
        upgraded = lineage(stored)
        if kind == "extract-feats":
            inputs = [self.add("table", _NO_HISTORY, [], {})]
            self.records[-1]["lineage"]["stated_kind"] = "audio"
        if kind == "pool-feats" and upgraded["operations"][-1]["digest"]:
            kind = "supervector"
        at = len(self.records)
        speakers = list(map(str, arrays.pop("seen_speakers", ())))
        self.arrays[f"{at}.training.fingerprints"] = arrays.pop("seen_audio", np.empty(0, "u8"))
        self.arrays[f"{at}.training.contents"] = np.empty(0, "u8")
        self.arrays |= {f"{at}.{name}": each for name, each in arrays.items()}
        record = {"kind": kind, "lineage": upgraded, "inputs": inputs, "arrays": list(arrays)}
        self.records.append(record | {"speakers": speakers, "texts": {}, "options": {}} | more)
        return at

    def add_table(self, stored: Record) -> int:
        """Add the steps that made a table, as far back as its lineage has their arrays."""
        *earlier, last = stored["steps"] or [{"command": "", "settings": {}}]
        command, settings = last["command"], last["settings"]
        arrays = {
            name: np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
            for name, text in last.get("parameters", {}).items()
        }
        if command == "extract-feats" and not earlier:
            return self.add(command, stored, [], {})
        needs_no_arrays = {
            "pool-feats": "ubm" not in settings,
            "warp-feats": settings.get("by") != "speaker",
            "select-frames": False,
        }
        if command not in needs_no_arrays or not (arrays or needs_no_arrays[command]):
            return self.add("table", stored, [], {})
        sources = list(last.get("inputs", ()))
        if "ubm" not in settings:  # a supervector's earlier steps are those of its UBM
            sources.insert(0, {"steps": earlier, "timing": None, "classes": []})
        return self.add(command, stored, list(map(self.add_table, sources)), arrays)

    def add_inputs(self, inputs: Sequence[Record]) -> None:
        """End the graph with a node that stands for a model of these inputs."""
        self.add("inputs", _NO_HISTORY, list(map(self.add_table, inputs)), {})

    def add_system(self, lines: Sequence[str], arrays: Mapping[str, Any]) -> None:
        """Add a packed system, and end with a node whose inputs are its parts.

        Format 2 stored each step with its sources, so its one part is the last step. Format 1
        stored the models alone, which must be assembled again.
        """
        numbers: dict[int, int] = {}
        is_wired = "least_fits" not in arrays
        for at, record in enumerate(map(json.loads, lines)):
            if is_wired:
                inputs = [numbers[each] for each in record["sources"]]
            else:
                inputs = [self.add_table(json.loads(each)) for each in record["inputs"]]
            prefix = f"{at}."
            own = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
            more = {name: record.get(name, {}) for name in ("texts", "options")}
            numbers[at] = self.add(
                record["kind"], json.loads(record["lineage"]), inputs, own, **more
            )
        parts = list(numbers.values())
        self.add("inputs", _NO_HISTORY, parts[-1:] if is_wired else parts, {})
