"""A perceptual hash of audio, which survives codecs, resampling, gain and trimming.

The method is that of Haitsma and Kalker, "A Highly Robust Audio Fingerprinting System" (ISMIR
2002), with shorter frames for speech. With E(t, b) the log energy of band b in frame t, bit b of
frame t is the sign of

    [E(t + lag, b + 1) - E(t + lag, b)] - [E(t, b + 1) - E(t, b)].

A gain or a fixed filter cancels in these differences. The bands are narrow enough to resolve
harmonics, so the bits follow the fine course of pitch, which no speaker repeats exactly.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from emotk.arrays import Booleans, Floats
from emotk.features.framing import frames_of, spans
from emotk.features.spectra import power_spectra

RATE = 4000
BITS = 32
_LENGTH, _HOP, _LAG = 512, 64, 3
FRAMES_A_SECOND = RATE / _HOP
_SPAN_FRAMES = 2048
_WINDOW = np.hanning(_LENGTH).astype(np.float32)
_BAND_EDGES = np.rint(np.geomspace(300, 1800, BITS + 2) * _LENGTH / RATE).astype(int)
_LOUD_RANGE = 10 ** (-30 / 10)
"""Frames further below the loudest than this are background, which codecs do not keep."""
_FLOOR = 10 ** (-50 / 10)
"""Added to each band's energy before the log, as a share of the frame's energy."""
_MIN_CHANGE = 0.5
"""The mean size of the differences, in nepers of energy, below which a frame is a steady sound."""


@dataclass(frozen=True, slots=True)
class AudioHash:
    codes: NDArray[np.uint32]
    """The 32 bits of each frame."""
    is_salient: Booleans
    """Frames that are loud and changing. Silence and steady tones have none."""


def _hash_span(signal: Floats) -> tuple[NDArray[np.uint32], Booleans]:
    spectra = power_spectra(frames_of(signal, _LENGTH, _HOP) * _WINDOW)
    energies = np.add.reduceat(spectra[:, : _BAND_EDGES[-1]], _BAND_EDGES[:-1], axis=1)
    power = energies.sum(axis=1)
    slopes = np.diff(np.log(energies + (_FLOOR * power[:, None] + 1e-20)), axis=1)
    changes = slopes[_LAG:] - slopes[:-_LAG]
    is_loud = np.minimum(power[_LAG:], power[:-_LAG]) > _LOUD_RANGE * power.max()
    codes = np.packbits(changes > 0, axis=1).view(np.uint32)[:, 0]
    return codes, is_loud & (np.abs(changes).mean(axis=1) > _MIN_CHANGE)


def audio_hash(blocks: Iterable[Floats]) -> AudioHash:
    """The hash of a mono signal at RATE, in bounded memory."""
    parts = [_hash_span(each) for each in spans(blocks, _LENGTH + _LAG * _HOP, _HOP, _SPAN_FRAMES)]
    if not parts:
        return AudioHash(np.empty(0, np.uint32), np.empty(0, bool))
    return AudioHash(*map(np.concatenate, zip(*parts, strict=True)))
