import numpy as np
import pytest
from helpers import front_end_of, voice

from emotk import api
from emotk.audio.augment.perturbation import Perturbation, perturb
from emotk.features.pauses import speech_spans

RATE = 16000


def hiss(seconds, level=1e-3):
    return level * np.random.default_rng(0).standard_normal(int(seconds * RATE), np.float32)


def tone(seconds):
    return 0.3 * np.sin(np.arange(int(seconds * RATE), dtype=np.float32) / 5)


@pytest.mark.parametrize("level", [0, 1e-3, 2e-2])
def test_a_long_pause_is_cut_and_a_short_one_is_kept(level):
    parts = [hiss(1, level), tone(1), hiss(0.2, level), tone(1), hiss(4, level), tone(1)]
    spans = speech_spans(np.concatenate(parts), RATE, 0.3) / RATE
    np.testing.assert_allclose(spans, [[0.85, 3.35], [7.05, 8.2]], atol=0.02)


def test_a_pause_over_a_higher_limit_is_cut_as_short():
    samples = np.concatenate([hiss(1), tone(1), hiss(0.9), tone(1), hiss(4), tone(1), hiss(1)])
    spans = speech_spans(samples, RATE, 1.0) / RATE
    np.testing.assert_allclose(spans, [[0.5, 4.05], [7.75, 9.4]], atol=0.02)


def test_a_click_after_some_quiet_is_not_speech():
    samples = np.concatenate([tone(1), hiss(3), hiss(0.03, 0.5), hiss(0.2)])
    np.testing.assert_allclose(speech_spans(samples, RATE, 0.3) / RATE, [[0, 1.15]], atol=0.02)


def test_the_length_of_a_pause_does_not_change_the_features():
    def features(seconds, **settings):
        samples = np.concatenate([voice(0), np.zeros(seconds * RATE, "f4"), voice(1)])
        return api.extract_features(samples, RATE, **settings)

    np.testing.assert_allclose(features(1, max_pause=0.3), features(4, max_pause=0.3), atol=1e-3)
    assert len(features(4)) - len(features(1)) == 300


def test_frames_keep_their_times():
    samples = np.concatenate([tone(1), hiss(4), tone(1)])
    front_end = front_end_of({"type": "mfcc", "max-pause": 0.3})
    times = front_end.extract([samples]).frames * front_end.shift
    assert times[-1] == pytest.approx(6, abs=0.05)
    assert not ((times > 1.2) & (times < 4.8)).any()


@pytest.mark.parametrize("seed", range(5))
def test_an_excerpt_has_its_length_and_holds_speech(seed):
    samples = np.concatenate([hiss(5), tone(1), hiss(5)])
    excerpt = np.concatenate(list(perturb([samples], Perturbation(seed, excerpt=0.5), RATE)))
    assert len(excerpt) == RATE // 2
    assert excerpt.std() > 0.15
