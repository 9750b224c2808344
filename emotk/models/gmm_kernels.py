"""The sparse parts of GMM work: of 512 Gaussians, only some 30 matter to any one frame of speech.

Indices are unsigned, which spares numba its test for a negative one.
"""

import math

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.compiled import kernel

NEGLIGIBLE = np.float32(-12.0)
"""A Gaussian this far under a frame's best, in log density, has a posterior under 0.00001."""


@kernel
def expand(frames: Floats, centre: Floats, scale: Floats, expanded: Floats) -> None:
    width = len(centre)
    for frame in range(len(frames)):
        linear, square = expanded[frame], expanded[frame, width:]
        for at in range(width):
            z = (frames[frame, at] - centre[at]) / scale[at]
            linear[at], square[at] = z, z * z
        square[width], square[width + 1] = 1, 0


@kernel
def _at_least(densities: Floats, least: np.float32, found: Integers) -> int:
    """List the Gaussians that reach `least`, with no branch to mispredict, and count them."""
    count = np.uint64(0)
    for gaussian in range(len(densities)):
        found[count] = gaussian
        count += np.uint64(densities[gaussian] >= least)
    return int(count)


@kernel
def add_statistics(densities: Floats, best: Floats, expanded: Floats, sums: Floats) -> float:
    """Add each frame to `sums`, by its posteriors. Give the log-likelihood of all the frames."""
    found = np.empty(densities.shape[1] + 1, np.uint32)
    posteriors = np.empty(densities.shape[1], np.float32)
    log_likelihood = 0.0
    for frame in range(len(densities)):
        count = _at_least(densities[frame], best[frame] + NEGLIGIBLE, found)
        total = np.float32(0)
        for at in range(count):
            posteriors[at] = math.exp(densities[frame, found[at]] - best[frame])
            total += posteriors[at]
        log_likelihood += best[frame] + math.log(total)
        for at in range(count):
            gaussian, posterior = found[at], posteriors[at] / total
            for term in range(expanded.shape[1]):
                sums[gaussian, term] += posterior * expanded[frame, term]
    return log_likelihood


@kernel
def score_top(densities: Floats, terms: Floats, changes: Floats, adapted: Floats) -> None:
    """Fill `adapted`, shaped (top, frames, classes + 1), with the best Gaussians' log densities.

    A class's density is the UBM's plus `changes[gaussian, class] @ terms`; the UBM's comes last.
    All are relative to the frame's best.
    """
    top, classes = len(adapted), changes.shape[1]
    found = np.empty(densities.shape[1] + 1, np.uint32)
    chosen, values = np.empty(top, np.uint32), np.empty(top, np.float32)
    for rank in range(top):
        chosen[rank] = rank
    for frame in range(len(densities)):
        # The last frame's choice gives a bound that enough reach, and that few exceed.
        least = np.float32(np.inf)
        for rank in range(top):
            least = min(least, densities[frame, chosen[rank]])
            values[rank] = -np.inf
        for at in range(_at_least(densities[frame], least, found)):
            value, rank = densities[frame, found[at]], top - 1
            if value > values[rank]:
                while rank > 0 and value > values[rank - 1]:
                    values[rank], chosen[rank] = values[rank - 1], chosen[rank - 1]
                    rank -= 1
                values[rank], chosen[rank] = value, found[at]
        for rank in range(top):
            gaussian, shared = chosen[rank], values[rank] - values[0]
            adapted[rank, frame, classes] = shared
            for model in range(classes):
                change = np.float32(0)
                for term in range(terms.shape[1]):
                    change += changes[gaussian, model, term] * terms[frame, term]
                adapted[rank, frame, model] = shared + change
