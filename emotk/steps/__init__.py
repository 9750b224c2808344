"""The kinds of step that systems are made of, a file each, behind `operator.Operator`."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emotk.steps.operator import Operator

REGISTRY = {
    # Models, by the kind in their files.
    "adapt-model": "correction.Corrector",
    "adapted-gmms": "adapted_gmms.AdaptedGmms",
    "bag-of-words": "bag_of_words.WordClassifier",
    "fuser": "fuser.Fuser",
    "gmms": "class_gmms.ClassGmms",
    "linear": "linear.Linear",
    "ngrams": "ngrams.Ngrams",
    # Transforms, by their command in lineage.
    "pool-feats": "pool.Pool",
    "select-frames": "select.SelectFrames",
    "warp-feats": "warp.Warp",
}


def operator_class(kind: str) -> "type[Operator]":
    """Modules are imported on demand, so that a command pays only for the steps that it runs."""
    module, name = REGISTRY[kind].split(".")
    found: type[Operator] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return found
