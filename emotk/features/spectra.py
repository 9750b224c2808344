"""Energies of frames under any bank of filters. Importing this costs numba's start-up."""

import numpy as np

from emotk.arrays import Floats
from emotk.features.framing import count_frames
from emotk.kernels.spectra import filter_energies

_ENERGY_FLOOR = np.finfo(np.float32).eps


class FilterBank:
    """Each frame loses its mean, and is pre-emphasised and windowed, before its FFT."""

    def __init__(self, filters: Floats, window: Floats, hop: int, emphasis: float) -> None:
        """`filters` is (bins, filters), lowest first, for an FFT whose size is a power of two."""
        self._window, self._hop, self._emphasis = window.astype("f4"), hop, np.float32(emphasis)
        self._filters = np.ascontiguousarray(filters.T, np.float32)
        used = [np.flatnonzero(each) for each in self._filters]
        self._supports = np.array([(each[0], each[-1] + 1) for each in used], np.uint32)
        half = len(filters) - 1
        turns = np.exp(-1j * np.pi * np.arange(2 * half) / half)
        self._turns = turns.astype(np.complex64).view(np.float32).reshape(-1, 2)
        bit_reversed = np.arange(half).reshape([2] * (half.bit_length() - 1)).T.ravel()
        self._places = np.append(bit_reversed, 0).astype(np.uint32)

    def energies(self, signal: Floats) -> Floats:
        """Shaped (frames, filters), and never 0."""
        count = count_frames(len(signal), len(self._window), self._hop)
        energies = np.empty((count, len(self._filters)), np.float32)
        if count:
            filter_energies(
                signal,
                self._hop,
                self._emphasis,
                self._window,
                self._turns,
                self._places,
                self._filters,
                self._supports,
                _ENERGY_FLOOR,
                energies,
            )
        return energies
