import numpy as np
import pytest

from emotk.features.framing import frames_of
from emotk.features.spectra import FilterBank


@pytest.mark.parametrize("size", [4, 8, 16, 32, 512, 1024, 8192])
@pytest.mark.parametrize("count", [1, 7, 8, 19])
def test_every_bin_is_numpys(size, count):
    random, length, hop = np.random.default_rng(size), size - size // 5, size // 3
    signal = random.normal(3, 1, length + (count - 1) * hop).astype("f4")
    window, filters = random.uniform(0.5, 1, length), np.eye(size // 2 + 1)[:, :: size // 300 + 1]
    frames = frames_of(signal, length, hop).astype("f8")
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames = frames - 0.5 * np.hstack([frames[:, :1], frames[:, :-1]])
    expected = np.abs(np.fft.rfft(frames * window, size)) ** 2 @ filters
    found = FilterBank(filters, window, hop, 0.5).energies(signal)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5 * expected.mean())
