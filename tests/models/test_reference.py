import numpy as np
from sklearn.linear_model import Ridge

from emotk.models import ridge
from emotk.models.held_out import balanced_weights
from emotk.models.linear import apply
from emotk.models.reference import ReferenceProblem

# Corpus 0 is acted, and has both classes. Corpus 1 is all of class 0.
CORPORA, SPEAKERS = np.repeat([0, 1], 120), np.repeat(range(24), 10)
TRUTH = np.r_[np.tile([0, 1], 60), np.zeros(120, int)]
FOLDS = SPEAKERS % 3


def vectors(width=6):
    """Dimension 0 tells the class, 1 the corpus, and 2 the class and the speaker."""
    random = np.random.default_rng(0)
    values = random.normal(size=(len(TRUTH), width))
    values[:, :3] += np.column_stack([TRUTH, 4 * CORPORA, TRUTH + random.normal(size=24)[SPEAKERS]])
    return values.astype(np.float32)


def fit(values, stretch=1.0, penalties=(1.0,)):
    width = values.shape[1]
    problem = ReferenceProblem(
        values.__getitem__, width, TRUTH, TRUTH == 0, CORPORA, SPEAKERS, stretch
    )
    return problem.fit(FOLDS, penalties)


def test_the_corpus_does_not_stand_in_for_the_class():
    values = vectors()
    plain = ridge.fit(
        values.__getitem__, ridge.class_targets(TRUTH), 6, balanced_weights(TRUTH), FOLDS, [1.0]
    )
    assert abs(plain.weights[1, 1]) > 0.5 * plain.weights[0, 1]
    assert abs(fit(values).weights[1, 1]) < 0.2 * fit(values).weights[0, 1]


def test_a_stretch_moves_weight_away_from_what_speakers_change():
    assert fit(vectors(), 4).weights[2, 1] < 0.4 * fit(vectors()).weights[2, 1]


def test_held_out_scores_are_those_of_unshifted_vectors_by_scikit_learn():
    values, weights = vectors(300), balanced_weights(2 * CORPORA + TRUTH)
    expected = np.empty(len(TRUTH))
    for fold in range(3):
        rest = fold != FOLDS
        means = np.array([values[rest & (TRUTH == 0) & (c == CORPORA)].mean(0) for c in (0, 1)])
        shifted = np.column_stack([values - (means - means.mean(0))[CORPORA], np.ones(240)])
        model = Ridge(300, fit_intercept=False)
        model.fit(shifted[rest], TRUTH[rest] - 0.5, weights[rest] / weights[rest].mean())
        expected[~rest] = apply(model.coef_, values[~rest])
    expected -= balanced_weights(TRUTH) @ expected
    np.testing.assert_allclose(fit(values, 1, [300.0]).held_out[:, 1], expected, atol=1e-3)
    both = fit(values, 1, [1e9, 300.0]), fit(values, 1, [300.0, 1e9])
    np.testing.assert_allclose(both[0].weights, both[1].weights, atol=1e-4)
