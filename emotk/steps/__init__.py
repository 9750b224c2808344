"""The kinds of step that systems are made of, a file each, behind `operator.Operator`."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from emotk.steps.step import Operator

REGISTRY = {
    # Models, by the kind in their files.
    "adapt-model": "classifiers.correction.Corrector",
    "adapted-gmms": "classifiers.adapted_gmms.AdaptedGmms",
    "bag-of-words": "classifiers.bag_of_words.WordClassifier",
    "fuser": "classifiers.fuser.Fuser",
    "gmms": "classifiers.gmms.ClassGmms",
    "linear": "classifiers.linear.Linear",
    "ngrams": "classifiers.ngrams.Ngrams",
    # Transforms, by their command in lineage.
    "pool-feats": "transforms.pool_feats.Pool",
    "select-frames": "transforms.select_frames.SelectFrames",
    "warp-feats": "transforms.warp_feats.Warp",
}


def operator_class(kind: str) -> "type[Operator]":
    """Modules are imported on demand, so that a command pays only for the steps that it runs."""
    module, name = REGISTRY[kind].rsplit(".", 1)
    found: type[Operator] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return found
