import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import RidgeClassifierCV

from emotk.models.correction import with_kept_classes
from emotk.models.linear import apply
from emotk.models.self_training import false_alarm_offsets, self_train
from emotk.models.transfer import transfer

WIDTH, NEUTRAL = 60, 2
EQUAL, MOSTLY_NEUTRAL = np.full(4, 0.25), np.array([0.04, 0.03, 0.9, 0.03])
OLD = np.eye(WIDTH + 1, 4)
"""The old model reads each class from one dimension."""


def new_domain(size, shares=EQUAL, seed=0):
    """The old cues are there but offset, beside new ones that the old model cannot see."""
    random = np.random.default_rng(seed)
    truth = random.permutation(np.repeat(range(4), np.rint(shares * size).astype(int)))
    vectors = random.normal(size=(len(truth), WIDTH))
    vectors[:, :8] += 2.5 * np.tile(np.eye(4), 2)[truth]
    vectors[:, 0] += 2
    return vectors / np.sqrt(vectors.var(axis=0).sum()), truth


def recalls(weights, merged=(0, 1, 2, 3)):
    vectors, truth = new_domain(2000, seed=1)
    decisions, truth = apply(weights, vectors).argmax(axis=1), np.array(merged)[truth]
    return np.array([np.mean(decisions[truth == each] == each) for each in np.unique(truth)])


def scratch_recall(size):
    return RidgeClassifierCV().fit(*new_domain(size)).score(*new_domain(2000, seed=1))


def weights_of(found, old=OLD):
    return old @ found.mixing + np.vstack([found.slopes, found.offsets])


def calmed(shares):
    logits = apply(OLD, new_domain(400, shares)[0])
    return OLD + np.outer(
        np.eye(WIDTH + 1)[-1], false_alarm_offsets(logits, NEUTRAL, MOSTLY_NEUTRAL)
    )


def labelled(old, size, merged=(0, 1, 2, 3), same=None):
    vectors, truth = new_domain(size)
    truth = np.array(merged)[truth]
    folds, same = np.arange(len(truth)) % 5, np.eye(4) if same is None else same
    found, held_out = transfer(apply(old, vectors), vectors, truth, folds, same)
    return weights_of(found, old), np.mean(held_out.argmax(axis=1) == truth)


def test_unlabelled_audio_mends_an_offset_and_teaches_new_cues():
    vectors, _ = new_domain(400)
    weights = weights_of(self_train(apply(OLD, vectors), vectors, EQUAL))
    without_offset = OLD.copy()
    without_offset[-1] = -apply(OLD, new_domain(400)[0]).mean(axis=0)
    assert (
        recalls(OLD).mean() + 0.05 < recalls(without_offset).mean() < recalls(weights).mean() - 0.04
    )


def test_nine_neutral_clips_in_ten_do_not_erase_the_emotion():
    assert recalls(OLD)[NEUTRAL] < 0.7 < 0.85 < recalls(calmed(MOSTLY_NEUTRAL))[NEUTRAL]
    assert recalls(calmed(MOSTLY_NEUTRAL)).min() > 0.55
    assert (calmed(MOSTLY_NEUTRAL) <= OLD).all()


def test_more_anger_than_was_assumed_is_still_found():
    assert recalls(calmed(np.array([0.3, 0.02, 0.66, 0.02])))[0] > 0.45


def test_a_few_labels_beat_both_the_old_model_and_training_from_scratch():
    found, held_out = labelled(OLD, 24)
    assert recalls(found).mean() > max(recalls(OLD).mean(), scratch_recall(24)) + 0.03
    assert abs(held_out - recalls(found).mean()) < 0.15


def test_a_useless_model_is_not_trusted():
    useless = np.roll(OLD, 20, axis=0)
    assert recalls(labelled(useless, 100)[0]).mean() > scratch_recall(100) - 0.02


def test_the_held_out_result_of_random_labels_is_chance():
    vectors, truth = new_domain(200)
    truth = np.random.default_rng(2).permutation(truth)
    _, held_out = transfer(apply(OLD, vectors), vectors, truth, np.arange(200) % 5, np.eye(4))
    assert np.mean(held_out.argmax(axis=1) == truth) == pytest.approx(0.25, abs=0.08)


def test_merged_classes_draw_on_the_old_ones():
    merged = (0, 1, 1, 0)
    found, _ = labelled(OLD, 24, merged, same=np.zeros((4, 2)))
    blind, _ = labelled(np.roll(OLD, 20, axis=0), 24, merged, same=np.zeros((4, 2)))
    assert recalls(found, merged).mean() > recalls(blind, merged).mean() + 0.03


def test_a_class_without_labels_keeps_its_probability():
    old, new = np.random.default_rng(0).normal(size=(2, 50, 4))
    result = np.exp(with_kept_classes(old, new, np.array([True, False, True, True])))
    np.testing.assert_allclose(result[:, 1], softmax(old, axis=1)[:, 1])
    np.testing.assert_allclose(result[:, 0] / result[:, 2], np.exp(new[:, 0] - new[:, 2]))
    np.testing.assert_allclose(result.sum(axis=1), 1)
