"""Power spectra of frames, and their energies under any bank of filters."""

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.features.framing import count_frames

_ENERGY_FLOOR = np.finfo(np.float32).eps


def power_spectra(frames: Floats) -> Floats:
    """|FFT|² / length for each row. Without norm="ortho", numpy works in slower float64."""
    parts = np.fft.rfft(frames, norm="ortho").view(frames.dtype)
    np.square(parts, out=parts)
    return parts[:, 0::2] + parts[:, 1::2]


def dct_basis(length: int, orders: Integers) -> Floats:
    """Unscaled DCT-II terms, shaped (length, orders): cos(π k (n + ½) / length).

    Importing scipy.fft for these few columns would add a third to a short command.
    """
    return np.cos(np.pi / length * np.outer(np.arange(length) + 0.5, orders))


def orthonormal_dct(length: int, orders: Integers) -> Floats:
    """`dct_basis` with columns of unit length, which turns log filter energies into cepstra."""
    return dct_basis(length, orders) * np.sqrt(np.where(orders, 2, 1) / length)


class FilterBank:
    """Filter-bank energies as in Kaldi: DC removal, pre-emphasis, window, FFT, weighted sums."""

    def __init__(self, filters: Floats, window: Floats, hop: int, emphasis: float) -> None:
        """`filters` is (bins, filters), lowest first, for an FFT whose size is a power of two."""
        from emotk.kernels.spectra import filter_energies

        rows = np.ascontiguousarray(filters.T, np.float32)
        used = [np.flatnonzero(each) for each in rows]
        supports = np.array([(each[0], each[-1] + 1) for each in used], np.uint32)
        half = len(filters) - 1
        twiddles = np.exp(-1j * np.pi * np.arange(2 * half) / half)
        twiddles = twiddles.astype(np.complex64).view(np.float32).reshape(-1, 2)
        bit_reversed = np.arange(half).reshape([2] * (half.bit_length() - 1)).T.ravel()
        bit_reversed = np.append(bit_reversed, 0).astype(np.uint32)
        self._kernel = filter_energies
        self._tables = window.astype(np.float32), twiddles, bit_reversed, rows, supports
        self._length, self._hop, self._emphasis = len(window), hop, np.float32(emphasis)
        self._width = len(rows)

    def energies(self, signal: Floats) -> Floats:
        """Shaped (frames, filters), and floored at float32's epsilon so that logs are finite."""
        count = count_frames(len(signal), self._length, self._hop)
        energies = np.empty((count, self._width), np.float32)
        if count:
            self._kernel(signal, self._hop, self._emphasis, *self._tables, _ENERGY_FLOOR, energies)
        return energies
