import numpy as np
import pytest
from scipy.special import softmax

from emotk.models.calm import CalmSpeech, ranking_score, reweighted

PRIORS, ANGER, CALM = np.array([0.1, 0.9]), 0, 1


def probabilities(log_odds):
    return softmax(np.column_stack([log_odds, np.zeros(len(log_odds))]), axis=1)


def calm_talkers(count, turns, seed):
    """Each has an offset of their own, and turns that vary around it."""
    random = np.random.default_rng(seed)
    offsets = random.normal(-4, 1.2, count)
    return [probabilities(random.normal(each, 1.2, turns)) for each in offsets]


SPEECH = CalmSpeech.of(CALM, PRIORS, np.concatenate(calm_talkers(100, 10, 0)))


def against_baseline(turns):
    return reweighted(turns, SPEECH.baseline_odds(turns, np.full(len(turns), 3.0)))[:, ANGER]


def test_mild_anger_shows_against_a_very_calm_voice():
    turns = probabilities([-7] * 8 + [-1] * 2)
    assert turns[-1, ANGER] < 0.3
    assert (against_baseline(turns) > 0.5).tolist() == [False] * 8 + [True] * 2


def test_a_voice_that_always_sounds_a_little_angry_is_lowered():
    turns = probabilities([-1.5] * 20 + [0.2])
    assert turns[-1, ANGER] > 0.5 > against_baseline(turns).max()


@pytest.mark.parametrize("turns", [3, 10, 300])
def test_a_talker_who_is_angry_throughout_stays_angry(turns):
    angry = probabilities(np.random.default_rng(0).normal(2, 1.2, turns))
    assert against_baseline(angry).mean() > angry[:, ANGER].mean() - 0.05


def test_two_turns_are_too_few_for_a_baseline():
    turns = probabilities([-7, -1])
    np.testing.assert_allclose(against_baseline(turns), turns[:, ANGER])


def test_the_cut_off_holds_for_other_talkers_at_every_length():
    cutoff, rates = SPEECH.cutoffs_for(calm_talkers(500, 30, 1))[ANGER], []
    for turns in (1, 3, 6, 20, 200):
        scores = [
            ranking_score(against_baseline(each), np.ones(turns))
            for each in calm_talkers(1000, turns, 2)
        ]
        rates.append(np.mean(np.array(scores) >= cutoff))
    assert 0 < max(rates) < 0.01
