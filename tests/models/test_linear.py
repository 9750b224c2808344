import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.class_weight import compute_sample_weight

from emotk.models import bag_of_words, fusion, ridge
from emotk.models.fusion import FusionSettings
from emotk.models.held_out import balanced_weights, inner_folds
from emotk.models.linear import Scaler, moments_of


@pytest.mark.parametrize(
    "shape", [(60, 200), (300, 50), (300, 51)], ids=["dual", "primal, odd", "primal, even"]
)
def test_ridge_and_its_held_out_scores_are_scikit_learns(shape, monkeypatch):
    monkeypatch.setattr(ridge, "_CHUNK_VALUES", 2000)
    monkeypatch.setattr(ridge, "_BLOCK", 35)
    random = np.random.default_rng(0)
    truth, folds = random.choice(3, shape[0], p=[0.6, 0.3, 0.1]), np.arange(shape[0]) % 4
    vectors = ((random.normal(size=shape) + np.eye(3, shape[1])[truth]) / shape[1] ** 0.5).astype(
        "f4"
    )
    fit = ridge.fit(
        vectors.__getitem__,
        ridge.class_targets(truth),
        shape[1],
        balanced_weights(truth),
        folds,
        [0.7, 0.7],
    )
    inputs, targets = np.column_stack([vectors, np.ones(shape[0])]), np.eye(3)[truth] - 1 / 3
    weights = compute_sample_weight("balanced", truth)

    def theirs(rows):
        return Ridge(0.7, fit_intercept=False).fit(inputs[rows], targets[rows], weights[rows])

    np.testing.assert_allclose(fit.weights, theirs(folds >= 0).coef_.T, atol=2e-3)
    np.testing.assert_allclose(
        fit.held_out[folds == 2], theirs(folds != 2).predict(inputs[folds == 2]), atol=2e-3
    )


def test_inner_folds_keep_speakers_whole():
    speakers = [f"s{n % 23}" for n in range(200)]
    folds = inner_folds(speakers, ["a"] * 200)
    assert (len(set(folds)), len(set(zip(speakers, folds, strict=True)))) == (10, 23)


def test_tables_weigh_alike_and_a_missing_one_says_nothing():
    vectors = np.random.default_rng(0).normal(1e3, [1, 100, 0, 1, 3], (500, 5)).astype("f4")
    scaler = Scaler.fit(moments_of(np.split(vectors, 2)), [3, 2], [False, True])
    np.testing.assert_allclose(scaler(vectors).var(axis=0), [0.25, 0.25, 0, 0.05, 0.45], atol=0.01)
    assert not scaler(np.full((1, 5), np.nan, "f4")).any()


def test_a_speakers_offset_goes_but_a_lone_clip_keeps_most_of_itself():
    population = np.random.default_rng(0).normal(size=(4000, 1)).astype("f4")
    scaler = Scaler.fit(moments_of([population]), [1], [False])
    for own, expected in [(population + 2, 0), (np.full((1, 1), 2, "f4"), 1.3)]:
        normalised = scaler(own, [scaler.speaker_norm([own])] * len(own))
        assert normalised.mean() == pytest.approx(expected, abs=0.05)


def test_logistic_fusion_recovers_the_true_posteriors_for_any_priors():
    random = np.random.default_rng(0)
    priors = np.array([0.7, 0.2, 0.1])
    truth = random.choice(3, 20_000, p=priors)
    evidence = np.eye(3)[truth][:, None] + random.normal(size=(20_000, 2, 3)) * [[1], [2]]
    scores = evidence * [[50], [0.1]] + [[40, 0, -9], [0, 0, 0]]
    likelihoods = np.exp(evidence[:, 0] + evidence[:, 1] / 4)
    equal, training = (
        fusion.fit(scores, truth, FusionSettings(priors=each)) for each in ("equal", "training")
    )
    for matrix, odds, shares in [
        (equal, 1.0, 1.0),
        (training, 1.0, priors),
        (equal, priors, priors),
    ]:
        expected = likelihoods * shares / (likelihoods * shares).sum(axis=1, keepdims=True)
        assert np.abs(fusion.combine(matrix, scores, "logistic", odds) - expected).mean() < 0.01


def test_scores_that_are_never_wrong_give_finite_weights():
    truth = np.arange(20) % 2
    scores = np.eye(2)[truth][:, None]
    assert (
        0.9
        < fusion.combine(fusion.fit(scores, truth, FusionSettings()), scores, "logistic").max()
        < 0.99
    )


@pytest.mark.slow
def test_the_text_model_is_scikit_learns_logistic_regression(monkeypatch):
    monkeypatch.setattr(bag_of_words, "_PENALTIES", (0.5,))
    monkeypatch.setattr(bag_of_words, "_TOLERANCE", 1e-10)
    random = np.random.default_rng(0)
    truth = random.choice(3, 300, p=[0.6, 0.3, 0.1])
    sentences = [[f"word{n}" for n in random.integers(8, size=4) + each] for each in truth]
    bag, weights, _ = bag_of_words.train(
        sentences, truth, np.arange(300) % 2, bag_of_words.TextSettings()
    )
    vectors = bag.vectors(sentences).toarray()
    np.testing.assert_allclose((vectors**2).sum(axis=1), 2, rtol=1e-5)
    theirs = LogisticRegression(C=2, class_weight="balanced", tol=1e-8, max_iter=999).fit(
        vectors, truth
    )
    np.testing.assert_allclose(
        vectors @ weights[:-1] + weights[-1], theirs.decision_function(vectors), atol=0.01
    )


def test_a_stream_that_seems_worse_than_chance_is_never_turned_round():
    truth = np.arange(40) % 2
    noise = np.random.default_rng(0).normal(size=(40, 2, 2))
    scores = np.eye(2)[truth][:, None] * [[-2], [1]] + noise
    assert not fusion.fit(scores, truth, FusionSettings())[:2].any()
    alone = fusion.combine(
        fusion.fit(scores[:, :1], truth, FusionSettings()),
        scores[:, :1],
        "logistic",
    )
    np.testing.assert_array_equal(alone.argmax(axis=1), scores[:, 0].argmax(axis=1))
    assert alone.max() < 0.52


def test_a_class_of_one_speaker_is_spread_over_the_inner_folds():
    folds = inner_folds(list("ppqqrrr"), list("ababccc"))
    assert (folds[0] == folds[1], folds[2] == folds[3], len(set(folds[4:]))) == (True, True, 3)
