"""MAP adaptation of a universal background model (Reynolds et al. 2000), and scoring against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats
from emotk.models.gmm import Gmm, Statistics, log_sum_exp
from emotk.settings import Settings, setting

_VARIANCE_FLOOR = 0.01
"""As a share of the UBM's variance. It binds only with a relevance factor near 0."""


@dataclass(frozen=True)
class MapSettings(Settings):
    relevance: float = setting(
        16.0, "Relevance factor: the frames at which data and UBM weigh alike.", low=0.001
    )
    adapt_weights: bool = setting(False, "Adapt the weights as well as the means.")
    adapt_variances: bool = setting(False, "Adapt the variances as well as the means.")


def adapt(ubm: Gmm, statistics: Statistics, settings: MapSettings) -> Gmm:
    """With α = n / (n + r), each moment becomes α of the data's and 1 - α of the UBM's."""
    centre, scale = (each.astype(np.float64) for each in (ubm.space.centre, ubm.space.scale))
    occupancy, first, second = statistics.moments()
    relevance = settings.relevance
    prior_means = (ubm.means - centre) / scale
    means = (first + relevance * prior_means) / (occupancy + relevance)
    weights, variances = ubm.weights, ubm.variances
    if settings.adapt_variances:
        prior_squares = ubm.variances / scale**2 + prior_means**2
        squares = (second + relevance * prior_squares) / (occupancy + relevance)
        variances = np.maximum((squares - means**2) * scale**2, _VARIANCE_FLOOR * ubm.variances)
    if settings.adapt_weights and statistics.frames:
        counts = occupancy[:, 0]
        alpha = counts / (counts + relevance)
        weights = alpha * counts / statistics.frames + (1 - alpha) * ubm.weights
        weights /= weights.sum()
    return Gmm(weights, centre + scale * means, variances)


class AdaptedScorer:
    """Log-likelihood ratios of adapted models to their UBM, over each frame's `top` Gaussians.

    With `top` 0, or no fewer than there are, all Gaussians count and the result is exact.
    """

    def __init__(self, ubm: Gmm, models: Sequence[Gmm], top: int) -> None:
        self._ubm, self._models = ubm, models
        self._top = top if top < len(ubm.weights) else 0
        # Only what adaptation changed is computed for each class: with means alone, no z² terms.
        shared = ubm.coefficients(ubm.space)
        changes = np.stack([each.coefficients(ubm.space) - shared for each in models])
        self._changed = np.flatnonzero(changes.any(axis=(0, 2)))
        self._changes = np.ascontiguousarray(changes[:, self._changed].transpose(2, 0, 1), "f4")

    def _score_block(self, expanded: Floats, densities: Floats) -> Floats:
        from emotk.models.gmm_kernels import score_top

        best = np.empty((self._top, len(expanded), len(self._models) + 1), np.float32)
        score_top(densities, expanded.take(self._changed, axis=1), self._changes, best)
        totals = log_sum_exp(best, axis=0)
        return totals[:, :-1] - totals[:, -1:]

    def __call__(self, frames: Floats) -> Floats:
        """Scores shaped (frames, classes)."""
        if not self._top:
            exact = np.stack([each.log_likelihoods(frames) for each in self._models], axis=1)
            return exact - self._ubm.log_likelihoods(frames)[:, None]
        none = np.empty((0, len(self._models)), np.float32)
        return np.concatenate([none, *(self._score_block(*b) for b in self._ubm.blocks(frames))])


@dataclass(frozen=True)
class SupervectorSettings(Settings):
    relevance: float = setting(2.0, "Supervectors: the relevance factor of MAP.", low=0.001)


def supervector(ubm: Gmm, statistics: Statistics, settings: SupervectorSettings) -> Floats:
    """How far MAP moves each mean, in its deviations, times the root of its weight.

    No frames give an empty vector.
    """
    if not statistics.frames:
        return np.empty(0, np.float32)
    shifts = adapt(ubm, statistics, MapSettings(settings.relevance)).means - ubm.means
    scaled: Floats = shifts * np.sqrt(ubm.weights[:, None] / ubm.variances)
    return scaled.ravel().astype(np.float32)


def mean_score(scores: Floats, shares: Sequence[float] = ()) -> Floats:
    """With no frames there is no evidence, and every class scores 0."""
    weights = np.array(shares, np.float64) if shares else np.ones(len(scores))
    mean: Floats = np.einsum("t,tc->c", weights, scores) / (weights.sum() or 1)
    return mean.astype(np.float32)
