"""The lineage of formats 1 and 2, rewritten as that of format 3.

Those formats did not say what a step is. So this file and `formats/old_graphs.py` are the only
places that know a step by the name of its command.
"""

from collections.abc import Mapping, Sequence
from typing import Any

Record = dict[str, Any]

_TRAINERS = ("map-adapt", "score-held-out", "convert-ngram", "fuse", "adapt-model")
_ENCODER_SETTINGS = {"precision": "float32", "normalise-frames": False, "deviation-step": 1}
_SCORE_SETTINGS = {"top-gauss": 10, "per-frame": False, "phone-weights": "all"}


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
