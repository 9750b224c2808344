import numpy as np
import pytest

from emotk.models.novelty import Novelty, sample_of

DIRECTIONS = np.random.default_rng(0).normal(size=(8, 200))


def speech(count, seed, strength=1.0):
    random = np.random.default_rng(seed)
    return strength * random.normal(size=(count, 8)) @ DIRECTIONS + random.normal(size=(count, 200))


@pytest.mark.slow
def test_a_new_channel_is_distrusted_but_new_or_intense_speech_is_not():
    folds = np.arange(1000) % 5
    sample = sample_of(folds)
    assert np.bincount(folds[sample]).tolist() == [160] * 5
    novelty = Novelty.fit(speech(1000, 1)[sample], folds[sample])
    assert np.mean(novelty.shrinkage(speech(500, 2)) == 1) > 0.85
    assert novelty.shrinkage(speech(500, 2, strength=2)).mean() > 0.9
    channel = np.random.default_rng(3).normal(size=200)
    assert novelty.shrinkage(speech(500, 2) + channel).mean() < 0.3


def test_two_utterances_of_one_value_are_enough():
    vectors = np.array([[0.0], [1.0]])
    assert np.isfinite(Novelty.fit(vectors, np.arange(2)).shrinkage(vectors)).all()
