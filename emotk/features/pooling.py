"""One vector for an utterance, from statistics of its frames over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.features.spectra import dct_basis
from emotk.settings import Settings, setting

_QUANTILES = np.array([0.02, 0.2, 0.5, 0.8, 0.98])
_CONTOUR_TERMS = 3
_SHRINKAGE = 0.05
_RHYTHM = (
    *("kept-share", "runs-per-frame", "log-span"),
    *("log-mean-run", "log-longest-run", "log-mean-gap", "log-longest-gap"),
)


@dataclass(frozen=True)
class PoolSettings(Settings):
    correlations: bool = setting(True, "Statistics: include correlations between dimensions.")
    max_gap: int = setting(
        0,
        "Statistics: in the rhythm features, cap each gap at this many frames; 0 sets no cap.",
        low=0,
        implied=0,
    )


def _percentiles(frames: Floats) -> Floats:
    ordered = np.sort(frames.T, axis=1)
    places = _QUANTILES * (len(frames) - 1)
    below, above = ordered[:, places.astype(int)], ordered[:, np.ceil(places).astype(int)]
    return (below + (above - below) * (places % 1)).T


def _log_correlations(standardised: Floats) -> Floats:
    """The lower triangle of logm(R + 0.05 I): log-Euclidean features, which suit linear models."""
    width = standardised.shape[1]
    matrix = standardised.T @ standardised / len(standardised) + _SHRINKAGE * np.eye(width)
    values, vectors = np.linalg.eigh(matrix)
    logarithm = (vectors * np.log(np.maximum(values, _SHRINKAGE))) @ vectors.T
    return logarithm[np.tri(width, k=-1, dtype=bool)]


def _rhythm(indices: Integers, max_gap: int) -> list[float]:
    """The _RHYTHM features: lengths of the runs of kept (such as voiced) frames, and of gaps."""
    ends = np.flatnonzero(indices[1:] - indices[:-1] > 1)
    edges = [-1, *ends.tolist(), len(indices) - 1]
    runs = [end - start for start, end in pairwise(edges)]
    gaps = [0, *(indices[ends + 1] - indices[ends] - 1).clip(0, max_gap or None).tolist()]
    span = len(indices) + sum(gaps)
    lengths = [span, sum(runs) / len(runs), max(runs), sum(gaps) / len(gaps), max(gaps)]
    return [len(indices) / span, len(runs) / span, *map(math.log1p, lengths)]


def statistics(frames: Floats, indices: Integers | None, settings: PoolSettings) -> Floats:
    """Functionals of (frames, dimensions): mean, standard deviation, 5 percentiles, 3 DCT terms,
    correlations, and rhythm if `indices` tells which frames were kept. No frames give size 0."""
    if not len(frames):
        return np.empty(0, np.float32)
    mean = frames.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = frames - mean
    deviation = np.sqrt(np.einsum("td,td->d", centred, centred) / len(frames))
    basis = dct_basis(len(frames), np.arange(1, _CONTOUR_TERMS + 1)).astype(np.float32)
    contour = basis.T @ centred / len(frames)
    parts = [mean, deviation, _percentiles(frames).ravel(), contour.ravel()]
    if settings.correlations:
        centred /= deviation + 1e-20
        parts.append(_log_correlations(centred))
    if indices is not None:
        parts.append(np.array(_rhythm(indices, settings.max_gap)))
    return np.concatenate(parts, dtype=np.float32)


def statistic_names(
    columns: Sequence[str], has_indices: bool, settings: PoolSettings
) -> tuple[str, ...]:
    """The names of what `statistics` gives, such as pitch.mean. No columns give no names."""
    kinds = ["mean", "deviation", *(f"p{100 * each:.0f}" for each in _QUANTILES)]
    kinds += [f"dct{order}" for order in range(1, _CONTOUR_TERMS + 1)]
    names = [f"{column}.{kind}" for kind in kinds for column in columns]
    if settings.correlations:
        names += [f"{a}.{b}.correlation" for row, a in enumerate(columns) for b in columns[:row]]
    if has_indices and columns:
        names += [f"rhythm.{name}" for name in _RHYTHM]
    return tuple(names)
