"""How far a vector lies from a model's training audio, and how much to trust its scores there.

A vector's length says little, since emotional speech is far from the mean too. But speakers,
emotions and the augmented channels span few directions. So the measure is the residual: the energy
outside the training vectors' first principal components.
"""

from dataclasses import dataclass, replace

import numpy as np

from emotk.arrays import Floats, Integers

_MOST_VECTORS = 800
_COMPONENTS, _FOLDS = 16, 4
_USUAL_SHARE = 0.9
_DECAY = 3.0
UNUSUAL_TRUST = 0.5
"""Audio that is trusted less than this deserves a note."""


@dataclass(frozen=True)
class Novelty:
    centre: Floats
    components: Floats
    """Orthonormal rows."""
    usual_residual: Floats
    """One number, which nine in ten utterances of held-out speakers stay under."""

    @staticmethod
    def fit(vectors: Floats, folds: Integers) -> "Novelty":
        groups = np.unique(folds, return_inverse=True)[1] % _FOLDS
        held_out = [
            _residuals(vectors[groups == each], *_subspace(vectors[groups != each]))
            for each in np.unique(groups)
        ]
        usual = np.quantile(np.concatenate(held_out), [_USUAL_SHARE])
        return Novelty(*_subspace(vectors), usual.astype(np.float32))

    def widened(self, vectors: Floats) -> "Novelty":
        """Count audio like these vectors as usual too."""
        usual = np.quantile(_residuals(vectors, self.centre, self.components), _USUAL_SHARE)
        return replace(self, usual_residual=self.usual_residual.clip(np.float32(usual)))

    def trust(self, vectors: Floats) -> Floats:
        """What to multiply each vector's scores by: 1 for usual audio, and towards 0 beyond."""
        residuals = _residuals(vectors, self.centre, self.components)
        trust: Floats = np.minimum(1, (self.usual_residual + 1e-6) / (residuals + 1e-6)) ** _DECAY
        return trust


def sample_of(folds: Integers) -> Integers:
    """The places of enough utterances to fit to, evenly from all folds."""
    places = np.linspace(0, len(folds) - 1, min(len(folds), _MOST_VECTORS)).astype(int)
    return np.sort(np.argsort(folds, kind="stable")[places])


def _subspace(vectors: Floats) -> tuple[Floats, Floats]:
    """The mean and the principal components, from the eigenvectors of X Xᵀ."""
    from scipy.linalg import eigh

    size, centre = len(vectors), vectors.mean(axis=0)
    centred = vectors - centre
    count = max(1, min(_COMPONENTS, size // 4, vectors.shape[1] // 4))
    _, directions = eigh(centred @ centred.T, subset_by_index=(size - count, size - 1))
    components = directions.T @ centred
    return centre, components / (np.linalg.norm(components, axis=1, keepdims=True) + 1e-30)


def _residuals(vectors: Floats, centre: Floats, components: Floats) -> Floats:
    centred = vectors - centre
    energies: Floats = (centred**2).sum(axis=1) - ((centred @ components.T) ** 2).sum(axis=1)
    return energies.clip(0)
