"""MAP adaptation of a universal background model (Reynolds et al. 2000), and scoring against it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats
from emotk.features.framing import joined
from emotk.kernels.padding import aligned_empty, whole_lanes
from emotk.models.gmm import Gmm, Statistics
from emotk.settings import Settings, setting

_VARIANCE_FLOOR = 0.01
"""As a share of the UBM's variance. It binds only with a relevance factor near 0."""


@dataclass(frozen=True)
class MapSettings(Settings):
    relevance: float = setting(
        16.0,
        "MAP relevance factor r: a Gaussian of occupancy n gives the data the weight n / (n + r).",
        low=0.001,
    )
    adapt_weights: bool = setting(False, "Adapt the weights as well as the means.")
    adapt_variances: bool = setting(False, "Adapt the variances as well as the means.")


def _mean_shifts(ubm: Gmm, statistics: Statistics, relevance: float) -> Floats:
    occupancy, first, _ = statistics.moments()
    shifts = first * ubm.space.scale
    shifts -= occupancy * ubm.centred_means
    shifts /= occupancy + relevance
    return shifts


def adapt(ubm: Gmm, statistics: Statistics, settings: MapSettings) -> Gmm:
    """μ' = α E[x] + (1 - α) μ, with α = n / (n + r) for occupancy n; likewise E[x²] and w."""
    occupancy, _, second = statistics.moments()
    relevance = settings.relevance
    means = ubm.means + _mean_shifts(ubm, statistics, relevance)
    weights, variances = ubm.weights, ubm.variances
    if settings.adapt_variances:
        centre, scale = (each.astype(np.float64) for each in (ubm.space.centre, ubm.space.scale))
        prior_squares = ubm.variances + (ubm.means - centre) ** 2
        squares = (second * scale**2 + relevance * prior_squares) / (occupancy + relevance)
        variances = np.maximum(squares - (means - centre) ** 2, _VARIANCE_FLOOR * ubm.variances)
    if settings.adapt_weights and statistics.frames:
        counts = occupancy[:, 0]
        alpha = counts / (counts + relevance)
        weights = alpha * counts / statistics.frames + (1 - alpha) * ubm.weights
        weights /= weights.sum()
    return Gmm(weights, means, variances)


class AdaptedScorer:
    """Log-likelihood ratios of adapted models to their UBM, over each frame's `top` Gaussians.

    The UBM chooses them (Kaldi's gselect). With `top` 0, all count and the result is exact.
    """

    def __init__(self, ubm: Gmm, models: Sequence[Gmm], top: int) -> None:
        self._ubm, self._models = ubm, models
        self._top = top if top < len(ubm.weights) else 0
        # Only what adaptation changed is computed for each class: with means alone, no z² terms.
        shared = ubm.coefficients(ubm.space)
        changes = np.stack([each.coefficients(ubm.space) - shared for each in models])
        changed = changes.any(axis=(0, 2))
        count = changed.sum() + changed.sum() % 2  # the kernel takes terms in pairs
        self._changed = np.argsort(~changed, kind="stable")[:count]
        # After the classes comes the UBM itself, with no change.
        self._changes = aligned_empty(shared.shape[1], count, whole_lanes(len(models) + 1))
        self._changes[:] = 0
        self._changes[..., : len(models)] = changes[:, self._changed].T

    def _score_block(self, expanded: Floats, densities: Floats) -> Floats:
        from emotk.kernels.gmm import choose_top, score_chosen

        chosen, relative = (np.empty((len(expanded), self._top), kind) for kind in ("u4", "f4"))
        choose_top(densities, chosen, relative)
        peaks, sums = np.empty((2, len(expanded), self._changes.shape[2]), np.float32)
        terms = expanded.take(self._changed, axis=1)
        score_chosen(chosen, relative, terms, self._changes, peaks, sums)
        totals = peaks + np.log(sums)
        return totals[:, : len(self._models)] - totals[:, -1:]

    def __call__(self, frames: Floats) -> Floats:
        """Scores shaped (frames, classes)."""
        if not self._top:
            exact = np.stack([each.log_likelihoods(frames) for each in self._models], axis=1)
            return exact - self._ubm.log_likelihoods(frames)[:, None]
        blocks = (self._score_block(*each) for each in self._ubm.blocks(frames))
        return joined(blocks, len(self._models))


@dataclass(frozen=True)
class SupervectorSettings(Settings):
    relevance: float = setting(2.0, "Supervectors: the relevance factor of MAP.", low=0.001)


def supervector(ubm: Gmm, statistics: Statistics, settings: SupervectorSettings) -> Floats:
    """The GMM supervector √w (μ_MAP - μ_UBM) / σ, of length K × D; empty if there are no frames."""
    if not statistics.frames:
        return np.empty(0, np.float32)
    shifts = _mean_shifts(ubm, statistics, settings.relevance)
    return (shifts * ubm.supervector_scales).ravel().astype(np.float32)


def mean_score(scores: Floats, shares: Sequence[float] = ()) -> Floats:
    """The mean over rows of (frames, classes), weighted by any `shares`; 0 if there are none."""
    weights = np.array(shares, np.float64) if shares else np.ones(len(scores))
    return (weights @ scores / (weights.sum() or 1)).astype(np.float32)
