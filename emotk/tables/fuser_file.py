"""Applying a stored fuser."""

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, excerpt, some
from emotk.models import fusion
from emotk.tables.model_file import ModelFile


def _odds(fuser: ModelFile, text: str) -> Floats:
    classes = fuser.lineage.classes
    try:
        given = {
            name.strip(): float(share)
            for name, share in (e.rsplit("=", 1) for e in text.split(","))
        }
        if given.keys() != set(classes) or not all(0 < each < np.inf for each in given.values()):
            raise ValueError
    except ValueError:
        raise EmotkError(
            f"--class-priors is {excerpt(text)}, but needs CLASS=SHARE, over 0, for each of "
            f"{some(classes, 20)}."
        ) from None
    odds: Floats = np.array([given[name] for name in classes]) / fuser.array("priors", len(classes))
    return odds


def apply_fuser(fuser: ModelFile, scores: Floats, priors: str | None) -> Floats:
    """Fuse scores shaped (utterances, streams, classes). `priors` reads as `a=0.9,b=0.1`."""
    method = fuser.settings(fusion.FusionSettings).method
    if priors and method != "logistic":
        raise EmotkError(
            f"{fuser.name} is a regression, which gives no probabilities to set priors of."
        )
    matrix = fuser.array("matrix", scores[0].size + 1, len(fuser.lineage.classes))
    odds = _odds(fuser, priors) if priors else 1.0
    fused = fusion.combine(matrix, scores, method, odds)
    # With no evidence in any stream, the constants alone must not pass for a decision.
    expected = fuser.array("priors", matrix.shape[1]) * odds
    fused[~scores.any(axis=(1, 2))] = np.round(expected / expected.sum(), 7)
    return fused
