import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.class_weight import compute_sample_weight

from emotk.models import fusion
from emotk.models.fusion import FusionSettings


def skewed(seed):
    random = np.random.default_rng(seed)
    truth = random.choice(3, 3000, p=[0.9, 0.08, 0.02])
    scores = np.eye(3)[truth][:, None] + random.normal(size=(3000, 2, 3))
    return scores * [[1], [30]] + random.normal(-50, 5, (3000, 2, 1)), truth


@pytest.mark.parametrize("priors", ["equal", "training"])
def test_regression_is_scikit_learns(priors):
    scores, truth = skewed(0)
    inputs = (scores - scores.mean(axis=2, keepdims=True))[:, :, :2].reshape(-1, 4)
    weights = compute_sample_weight("balanced" if priors == "equal" else None, truth)
    expected = LinearRegression().fit(inputs, np.eye(3)[truth], weights).predict(inputs)
    matrix = fusion.fit(scores, truth, FusionSettings("regression", priors))
    np.testing.assert_allclose(fusion.combine(matrix, scores, "regression"), expected, atol=1e-8)


def test_training_priors_favour_accuracy_and_equal_priors_recall():
    scores, truth = skewed(1)
    equal, training = (
        fusion.combine(
            fusion.fit(*skewed(0), FusionSettings("regression", each)), scores, "regression"
        ).argmax(1)
        for each in ("equal", "training")
    )
    assert np.mean(training == truth) > np.mean(equal == truth) + 0.1
    assert balanced_accuracy_score(truth, equal) > balanced_accuracy_score(truth, training) + 0.2


def test_without_an_intercept_no_evidence_gives_the_priors():
    matrix = fusion.fit(*skewed(0), FusionSettings("regression", intercept=False))
    np.testing.assert_allclose(fusion.combine(matrix, np.zeros((1, 2, 3)), "regression"), 1 / 3)


def test_a_constant_stream_is_ignored():
    scores, truth = skewed(0)
    scores[:, 1] = [0.1, 0.2, 0.7]
    matrix = fusion.fit(scores, truth, FusionSettings("regression"))
    assert not matrix[3:6].any()
