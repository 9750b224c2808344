"""Choosing among models by their outputs on held-out folds."""

import numpy as np

from emotk.arrays import Floats


def best_held_out(candidates: Floats, targets: Floats, weights: Floats) -> int:
    """The index into (candidates, utterances, outputs) that correlates best with the targets.

    Average recall would be too noisy to choose by, and a loss would depend on the outputs' scale,
    which calibration sets later.
    """
    centred = candidates - np.einsum("u,kuc->kc", weights / weights.sum(), candidates)[:, None]
    covariances = np.einsum("u,kuc,uc->k", weights, centred, targets)
    return int(np.argmax(covariances / np.sqrt((centred**2).sum(axis=2) @ weights + 1e-30)))
