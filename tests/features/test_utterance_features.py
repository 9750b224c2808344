"""Voice quality, speech selection, and pooling."""

import numpy as np
import pytest
import scipy.linalg
import scipy.signal
from helpers import InMemory, voice

from emotk.api import extract_features
from emotk.features.pooling import PoolSettings, statistic_names, statistics
from emotk.features.voice import COLUMNS
from emotk.models import em
from emotk.models.gmm import accumulate
from emotk.models.map_adaptation import SupervectorSettings, supervector

TIMES = np.arange(8000) / 8000


def quality(samples, name):
    return np.median(extract_features(samples, 8000, "voice")[:, COLUMNS.index(name)])


def pulses(periods, heights):
    train = np.zeros(9000)
    train[np.cumsum(np.resize(periods, 100))] = np.resize(heights, 100)
    return 0.05 * scipy.signal.lfilter([1], [1, -1.6, 0.8], train)[:7900]


def test_voice_quality_of_known_signals():
    tones = 0.2 * np.sin(2 * np.pi * 200 * TIMES) + 0.1 * np.sin(2 * np.pi * 400 * TIMES)
    noise = np.random.default_rng(0).normal(0, tones.std() / 10, 8000)
    assert quality(tones, "pitch") == pytest.approx(12, abs=0.05)
    assert quality(tones, "h1-h2") == pytest.approx(6, abs=0.6)  # each is read off its nearest bin
    assert quality(tones, "0-250") == pytest.approx(10 * np.log10(0.8), abs=0.1)
    assert quality(tones + noise, "harmonicity") == pytest.approx(20, abs=1)
    assert np.exp(quality(pulses([80], [1]), "jitter")) < 0.002
    assert np.exp(quality(pulses([80, 81], [1]), "jitter")) == pytest.approx(1 / 80, rel=0.2)
    assert np.exp(quality(pulses([80], [1, 10**-0.05]), "shimmer")) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    "settings",
    [{"type": "voice"}, {"speech_only": True, "dynamic_range": 50, "rasta": False}],
)
def test_gain_and_leading_silence_do_not_matter(settings):
    plain = extract_features(voice(), 16000, **settings)
    changed = extract_features(np.concatenate([np.zeros(16000), voice() / 4]), 16000, **settings)
    assert 30 < len(plain) < 90
    assert abs(len(plain) - len(changed)) <= 1
    np.testing.assert_allclose(np.median(plain, axis=0), np.median(changed, axis=0), atol=0.2)
    assert not len(extract_features(np.zeros(16000), 16000, **settings))


def test_statistics_follow_their_definitions():
    frames = np.random.default_rng(0).normal(size=(10, 3)).astype("f4")
    pooled = statistics(frames, np.array([2, 3, 4, 5, 9, 10, 11, 12, 13, 14]), PoolSettings())
    logarithm = scipy.linalg.logm(np.corrcoef(frames.T) + 0.05 * np.eye(3))
    expected = [
        frames.mean(axis=0),
        frames.std(axis=0),
        np.percentile(frames, [2, 20, 50, 80, 98], axis=0).ravel(),
        scipy.fft.dct(frames, axis=0)[1:4].ravel() / 20,
        logarithm[[1, 2, 2], [0, 0, 1]],
        [10 / 13, 2 / 13, *np.log1p([13, 5, 6, 1.5, 3])],
    ]
    np.testing.assert_allclose(pooled, np.concatenate(expected), atol=1e-5)
    assert np.isfinite(statistics(frames[:1], np.array([4]), PoolSettings())).all()


def test_statistics_are_named_in_their_order():
    frames = np.random.default_rng(0).normal(size=(400, 3)).astype("f4")
    frames[:, 2] = frames[:, 0] + 5
    pooled = statistics(frames, np.arange(400) * 2, PoolSettings())
    named = dict(zip(statistic_names("abc", True, PoolSettings()), pooled, strict=True))
    assert named["c.mean"] == pytest.approx(5, abs=0.2)
    assert named["b.p80"] == pytest.approx(np.percentile(frames[:, 1], 80))
    assert named["c.a.correlation"] > 1 > named["c.b.correlation"]
    assert named["rhythm.kept-share"] == pytest.approx(0.5, abs=0.01)


def test_a_supervector_is_the_scaled_map_shift():
    frames = np.random.default_rng(0).normal(3, 2, (5000, 2)).astype("f4")
    ubm = em.train(InMemory(frames), em.EmSettings(num_gauss=1))
    found = supervector(ubm, accumulate(ubm, frames[:6]), SupervectorSettings(2))
    expected = 6 / 8 * (frames[:6].mean(axis=0) - frames.mean(axis=0)) / frames.std(axis=0)
    np.testing.assert_allclose(found, expected, atol=1e-4)
