"""One maximum-likelihood GMM a class, shared by all phones or one set a phone (Sethu 2008)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from emotk.arrays import Floats
from emotk.models.em import EmSettings
from emotk.models.gmm import Gmm
from emotk.settings import setting

SHARED = ""


@dataclass(frozen=True)
class GmmSettings(EmSettings):
    num_gauss: int = setting(16, "Gaussians in each mixture.", low=1, high=16384)
    num_iters: int = setting(20, "Passes of EM over all frames.", low=0)
    per_phone: bool = setting(False, "Train a set of GMMs for each phone too. Needs --phones.")
    frames_per_gauss: int = setting(
        10,
        "A phone backs off to the shared GMMs unless each class has this many frames per Gaussian.",
        low=1,
    )


def log_likelihoods(
    sets: Mapping[str, Sequence[Gmm]], frames: Floats, phones: NDArray[np.str_]
) -> Floats:
    """Shaped (frames, classes). A frame whose phone has no GMMs is scored by the shared ones.

    A phone backs off for all classes or for none: a density of one phone and a density of all
    speech cannot be compared.
    """
    scores = np.empty((len(frames), len(sets[SHARED])), np.float32)
    owners = np.full(len(frames), SHARED)
    if len(sets) > 1:
        owners = np.where(np.isin(phones, list(sets)), phones, SHARED)
    for phone in np.unique(owners):
        rows = owners == phone
        scores[rows] = np.stack([gmm.log_likelihoods(frames[rows]) for gmm in sets[phone]], axis=1)
    return scores
