"""The effective bandwidth of a recording, which may be far under its Nyquist frequency."""

from collections.abc import Iterable, Iterator

import numpy as np

from emotk.arrays import Floats
from emotk.features.framing import frames_of
from emotk.features.spectra import power_spectra

_BAND_HZ, _BINS_A_BAND = 500, 16
_LOWEST_EDGE_HZ = 3000
_DROP_DB = 20.0
_FRAMES_A_SECOND = 10


class LongTermSpectrum:
    """The summed power of a few short frames in each second, in bands of about 500 Hz."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._power = np.zeros(rate // 2 // _BAND_HZ)
        self._window = np.hanning(2 * _BINS_A_BAND * len(self._power)).astype(np.float32)

    def adding(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """Yield the blocks unchanged, adding the power spectrum of each to the sum."""
        for block in blocks:
            frames = frames_of(block, len(self._window), self._rate // _FRAMES_A_SECOND)
            bins = power_spectra(frames * self._window).sum(axis=0)
            self._power += bins[:-1].reshape(-1, _BINS_A_BAND).sum(axis=1)
            yield block

    def band_edge(self) -> float:
        """The low-pass cut-off in Hz, above which all bands are 20 dB down; else half the rate."""
        for band in range(_LOWEST_EDGE_HZ // _BAND_HZ, len(self._power) - 1):
            if self._power[band + 1 :].max() < self._power[band - 1] * 10 ** (-_DROP_DB / 10):
                return (band + 1) * _BAND_HZ
        return self._rate / 2
