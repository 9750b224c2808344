"""MFCCs for Sphinx's English model, with spectral subtraction, CMN and VTLN per utterance."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from emotk.arrays import Booleans, Floats, Integers
from emotk.features.framing import frames_of
from emotk.features.samples import FULL_SCALE
from emotk.features.spectra import orthonormal_dct
from emotk.phones.align.acoustics import AcousticModel

# The model was trained with these.
RATE = 16000
HOP = 160
_LENGTH, _FFT_SIZE, _PREEMPHASIS = 410, 512, 0.97
_FILTERS, _LOW, _HIGH, _CEPSTRA, _LIFTER = 25, 130.0, 6800.0, 13, 22
_LIFTER_GAINS = 1 + _LIFTER / 2 * np.sin(np.pi * np.arange(_CEPSTRA) / _LIFTER)
_LIFTERED_DCT = (orthonormal_dct(_FILTERS, np.arange(_CEPSTRA)) * _LIFTER_GAINS).astype(np.float32)

_WARPS = (0.86, 0.93, 1.0, 1.07, 1.15)
"""VTLN warp factors, for vocal tracts from long to short."""
_PROBES = 64
"""Frames on which the warps are compared."""
_FLOOR_DB = 45
"""A floor this far under the mean speech spectrum makes all quiet backgrounds alike."""
_SPECTRAL_FLOOR = 0.3
"""The share of a band's power that spectral subtraction always leaves."""
_SPEECH_RANGE_DB = 35
_PAUSE_SHARE = 0.15
"""The weight of pauses in the cepstral mean. It is fixed, so that their length cannot matter."""
_STEADY_DB = 4
"""Audio whose level varies by less is silence, hum or hiss."""
_MIN_FRAMES = 5


@dataclass(frozen=True)
class Observations:
    features: Floats
    """(stream, frame, dimension). Frame i is centred on the 10 ms from i * 10 ms."""
    probes: Integers
    """Some loud frames, spread over the utterance."""
    best_log_likelihoods: Floats
    """The log-likelihood that the best phone reaches on each of the probes."""


@cache
def _filter_bank(warp: float) -> Floats:
    """(bin, filter): triangles of unit area, with corners on whole bins before warping."""
    spacing = RATE / _FFT_SIZE
    corners = np.rint((np.geomspace(_LOW + 700, _HIGH + 700, _FILTERS + 2) - 700) / spacing)
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    bins = np.arange(_FFT_SIZE // 2 + 1)[:, None] / warp
    height = np.minimum((bins - low) / (peak - low), (high - bins) / (high - peak))
    return (np.maximum(height, 0) * 2 / ((high - low) * spacing)).astype(np.float32)


def _power_spectra(samples: Floats) -> Floats:
    emphasised = np.append(0, samples[1:] - _PREEMPHASIS * samples[:-1]) * FULL_SCALE
    frames = frames_of(np.pad(emphasised, (_LENGTH - HOP) // 2, "reflect"), _LENGTH, HOP)
    return np.abs(np.fft.rfft(frames * np.hamming(_LENGTH), _FFT_SIZE)) ** 2


def _loud_frames(spectra: Floats) -> Booleans:
    # Adding 1 hides the changes of the last bit in digital silence.
    level = 10 * np.log10((spectra @ _filter_bank(1.0)).mean(axis=1) + 1)
    ordered = np.sort(level)
    # Not the very loudest frames, which a click would set.
    top, bottom = ordered[-1 - min(10, len(level) // 10)], ordered[len(level) // 20]
    if top - bottom < _STEADY_DB:
        return np.zeros(len(level), bool)
    return level > max(top - _SPEECH_RANGE_DB, bottom + (top - bottom) / 4)


def _features(spectra: Floats, loud: Booleans, warp: float) -> Floats:
    bands = spectra @ _filter_bank(warp)
    # The quietest tenth of the frames stands for the background.
    quietest = np.argsort(bands.sum(axis=1), kind="stable")[: len(bands) // 10 + 1]
    bands = np.maximum(bands - bands[quietest].mean(axis=0), _SPECTRAL_FLOOR * bands)
    floor = bands[loud].mean(axis=0) * 10 ** (-_FLOOR_DB / 10) + 1e-4
    cepstra = np.log(bands + floor) @ _LIFTERED_DCT
    means = [cepstra[loud].mean(axis=0), cepstra[~loud].mean(axis=0)]
    cepstra -= np.average(means, axis=0, weights=[1 - _PAUSE_SHARE, _PAUSE_SHARE])
    padded = np.pad(cepstra, ((3, 3), (0, 0)), "edge")
    deltas = padded[4:] - padded[:-4]
    return np.stack([cepstra, deltas[1:-1], deltas[2:] - deltas[:-2]], dtype=np.float32)


def observe(samples: Floats, model: AcousticModel) -> Observations | None:
    """Features at the warp that the model finds likeliest; None if the audio holds no speech."""
    if len(samples) < _MIN_FRAMES * HOP:
        return None
    spectra = _power_spectra(samples)
    loud = _loud_frames(spectra)
    if not loud.any():
        return None
    candidates = np.flatnonzero(loud)
    probes = candidates[np.linspace(0, len(candidates) - 1, _PROBES).astype(int)]
    warped = [_features(spectra, loud, warp) for warp in _WARPS]
    scores = model.best_log_likelihoods(np.hstack([each[:, probes] for each in warped]))
    best = int(scores.reshape(-1, _PROBES).sum(axis=1).argmax())
    return Observations(warped[best], probes, scores.reshape(-1, _PROBES)[best])
