"""A phonetically tied mixture (PTM) triphone HMM: a phone's states share their Gaussians."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.kernels.compiled import kernel
from emotk.kernels.lanes import broadcast, exp, load, maximum, store
from emotk.kernels.padding import LANES, aligned_empty, whole_lanes

STATES = 3
INSIDE, FIRST, LAST, ALONE = range(4)
"""Where a phone stands in its word."""
SILENCE = "sil"
NOISES = ("+nsn+", "+spn+")

_BLOCK = 200
"""Frames scored at once, so that a phone's densities stay in the cache."""


@kernel
def _relative_to_best(densities: Floats, best: Floats) -> None:
    """Turn log densities, shaped (stream, Gaussian, frame), into ratios to each stream's best.

    `best` gets each frame's maximum log density, summed over the streams.
    """
    streams, gaussians, frames = densities.shape
    for frame in range(0, frames, LANES):
        summed = broadcast(0)
        for stream in range(streams):
            first, peak = stream * gaussians * frames + frame, broadcast(-np.inf)
            for gaussian in range(gaussians):
                peak = maximum(peak, load(densities, first + gaussian * frames))
            for gaussian in range(gaussians):
                at = first + gaussian * frames
                # The clamp keeps denormal numbers, which are slow, out of later products.
                store(densities, at, exp(maximum(load(densities, at) - peak, -40)))
            summed += peak
        store(best, frame, summed)


@dataclass(frozen=True)
class AcousticModel:
    phones: tuple[str, ...]
    gaussians: Floats
    """(phone, stream, Gaussian, 2 * dimensions + 1): times [x, x², 1] gives the log density."""
    weights: Floats
    """(stream, senone, Gaussian). A senone is a state that several triphones share."""
    monophones: Integers
    """(phone, state): the senones of a phone in any context."""
    triphones: Integers
    """(place in word, phone, left, right, state): the senones, or -1 if there is no such model."""
    self_loop: Floats
    """(phone, state): the probability of staying in the state for another frame."""
    trigram: Floats
    """(left, phone, right): P(right | left, phone)."""

    def senones(self, phone: int, left: int, right: int, place: int) -> list[int]:
        """The triphone's senones, backing off to other word positions and then to the monophone."""
        for tried in (place, INSIDE, FIRST, LAST, ALONE):
            found = self.triphones[tried, phone, left, right].tolist()
            if found[0] >= 0:
                return found
        return self.monophones[phone].tolist()

    def log_likelihoods(self, features: Floats, mixtures: Sequence[tuple[int, Floats]]) -> Floats:
        """Score features, shaped (stream, frame, dimension), to give (frame, mixture).

        Each item of `mixtures` is a phone and weights shaped (stream, mixture, Gaussian).
        """
        powers = np.concatenate([features, features**2, np.ones_like(features[..., :1])], axis=2)
        edges = np.cumsum([0, *(weights.shape[1] for _, weights in mixtures)])
        scores = np.empty((features.shape[1], edges[-1]), np.float32)
        for first in range(0, len(scores), _BLOCK):
            count = min(_BLOCK, len(scores) - first)
            block = np.zeros((len(powers), powers.shape[2], whole_lanes(count)), np.float32)
            block[..., :count] = powers[:, first : first + count].swapaxes(1, 2)
            densities = aligned_empty(*self.gaussians.shape[1:3], block.shape[2])
            best = np.empty(block.shape[2], np.float32)
            for (phone, weights), low, high in zip(mixtures, edges, edges[1:], strict=False):
                _relative_to_best(np.matmul(self.gaussians[phone], block, out=densities), best)
                mixed = np.log((weights @ densities).prod(axis=0)) + best
                scores[first : first + count, low:high] = mixed[:, :count].T
        return scores

    def best_log_likelihoods(self, features: Floats) -> Floats:
        """For each frame, the log-likelihood of whichever monophone state fits it best."""
        mixtures = [(phone, self.weights[:, own]) for phone, own in enumerate(self.monophones)]
        return self.log_likelihoods(features, mixtures).max(axis=1)
