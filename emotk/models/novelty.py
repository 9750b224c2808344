"""How far a vector lies from a model's training audio, and how far to shrink its scores there.

A vector's length says little, since emotional speech is far from the mean too. But speakers,
emotions and the augmented channels span few directions. So the measure is the residual: the energy
outside the training vectors' first principal components.
"""

from dataclasses import dataclass, replace

import numpy as np

from emotk.arrays import Booleans, Floats, Integers

_MOST_VECTORS = 800
_COMPONENTS, _FOLDS = 16, 4
_USUAL_SHARE = 0.9
_DECAY = 3.0
NOTABLE_SHRINKAGE = 0.5
"""Audio whose scores are multiplied by less than this gets a note."""


@dataclass(frozen=True)
class Novelty:
    centre: Floats
    components: Floats
    """Orthonormal rows."""
    usual_residual: Floats
    """One number, which nine in ten utterances of held-out speakers stay under."""

    @staticmethod
    def fit(vectors: Floats, folds: Integers) -> "Novelty":
        centre, groups = vectors.mean(axis=0), np.unique(folds, return_inverse=True)[1] % _FOLDS
        centred = vectors - centre
        gram, width = centred @ centred.T, vectors.shape[1]
        held_out = [_held_out_residuals(gram, groups == each, width) for each in np.unique(groups)]
        usual = np.quantile(np.concatenate(held_out), [_USUAL_SHARE])
        components = _leading_eigenvectors(gram, width)[1].T @ centred
        components /= np.linalg.norm(components, axis=1, keepdims=True) + 1e-30
        return Novelty(centre, components, usual.astype(np.float32))

    def _residuals(self, vectors: Floats) -> Floats:
        centred = vectors - self.centre
        explained = ((centred @ self.components.T) ** 2).sum(axis=1)
        return ((centred**2).sum(axis=1) - explained).clip(0)

    def widened(self, vectors: Floats) -> "Novelty":
        """Count audio like these vectors as usual too."""
        usual = np.quantile(self._residuals(vectors), _USUAL_SHARE)
        return replace(self, usual_residual=self.usual_residual.clip(np.float32(usual)))

    def shrinkage(self, vectors: Floats) -> Floats:
        """The factor min(1, usual residual / residual)³, by which a vector's scores shrink."""
        residuals = self._residuals(vectors)
        return np.minimum(1, (self.usual_residual + 1e-6) / (residuals + 1e-6)) ** _DECAY


def sample_of(folds: Integers) -> Integers:
    """The places of enough utterances to fit to, evenly from all folds."""
    places = np.linspace(0, len(folds) - 1, min(len(folds), _MOST_VECTORS)).astype(int)
    return np.sort(np.argsort(folds, kind="stable")[places])


def _leading_eigenvectors(gram: Floats, width: int) -> tuple[Floats, Floats]:
    """The eigenvalues λ and vectors U of X Xᵀ. The principal components of X are Uᵀ X / √λ."""
    from scipy.linalg import eigh

    size = len(gram)
    count = max(1, min(_COMPONENTS, size // 4, width // 4))
    return eigh(gram, subset_by_index=(size - count, size - 1))


def _held_out_residuals(gram: Floats, is_held: Booleans, width: int) -> Floats:
    """The residuals of some vectors outside the components of the rest, from X Xᵀ alone."""
    means = gram[:, ~is_held].mean(axis=1)
    centred = gram - means - means[:, None] + means[~is_held].mean()  # on the mean of the rest
    values, vectors = _leading_eigenvectors(centred[~is_held][:, ~is_held], width)
    projections = centred[is_held][:, ~is_held] @ vectors
    explained = (projections**2 / values.clip(1e-6 * values.max() + 1e-30)).sum(axis=1)
    return (centred.diagonal()[is_held] - explained).clip(0)
