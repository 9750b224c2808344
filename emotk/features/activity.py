"""Energy-based voice activity detection (VAD), and detection of telephone-band audio."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from emotk.arrays import Booleans, Floats
from emotk.features.framing import edge_padded
from emotk.features.samples import FULL_SCALE
from emotk.features.spectra import FilterBank

DIGITAL_SILENCE_DB = -20.0
"""On the 16-bit scale: well under the rounding noise of any recording."""
_RANGE_DB = 40.0
_THRESHOLD_SHARE = 0.3
"""The speech threshold in dB is background + this share × (peak - background)."""
_SMOOTHING_SECONDS, _HANGOVER_SECONDS = 0.05, 0.05
_BANDS_AROUND_4_KHZ = (2500, 3400), (4500, 6000)
_TELEPHONE_DROP_DB = 25.0


def _moving_sum(values: Floats, reach: int) -> Floats:
    return np.convolve(edge_padded(values, reach), np.ones(2 * reach + 1), "valid")


def energy_vad(decibels: Floats, shift: float) -> Booleans:
    """Which frames are speech, given their levels. The threshold is relative, so gain cancels."""
    is_sound = decibels > DIGITAL_SILENCE_DB
    if not is_sound.any():
        return is_sound
    reach = int(_SMOOTHING_SECONDS / shift / 2)
    # Digital silence is removed first, so that padding a clip with zeros changes nothing.
    level = _moving_sum(decibels[is_sound], reach) / (2 * reach + 1)
    peak, background = level.max(), np.partition(level, len(level) // 10)[len(level) // 10]
    threshold = background + _THRESHOLD_SHARE * (peak - background)
    is_loud = level >= min(peak, max(peak - _RANGE_DB, threshold))
    hangover = round(_HANGOVER_SECONDS / shift)
    is_sound[is_sound.copy()] = _moving_sum(is_loud.astype(float), hangover) > 0.5
    return is_sound


@lru_cache(maxsize=8)
def _band_edge_energies(rate: int) -> Callable[[Floats], Floats]:
    size = rate // 32
    hertz = np.fft.rfftfreq(2 ** (size - 1).bit_length(), 1 / rate)
    bands = np.stack([(low <= hertz) & (hertz < high) for low, high in _BANDS_AROUND_4_KHZ], axis=1)
    return FilterBank(bands / bands.sum(axis=0), np.hanning(size) * FULL_SCALE, size, 0).energies


def is_telephone_band(samples: Floats, rate: int) -> bool:
    """Whether the spectrum drops steeply at 4 kHz, as upsampled telephone speech's does."""
    below, above = _band_edge_energies(rate)(samples).sum(axis=0)
    return bool(above < below * 10 ** (-_TELEPHONE_DROP_DB / 10))
