"""Regression, on generated vectors whose ratings are known."""

import numpy as np
import pytest
from helpers import values, write_pairs
from sklearn.linear_model import Ridge

from emotk.models import ridge
from emotk.tables.entry import Entry
from emotk.tables.io import read_table, write_table
from emotk.tables.lineage import Lineage


def concordance(first, second):
    covariance = np.mean((first - first.mean()) * (second - second.mean()))
    return 2 * covariance / (first.var() + second.var() + (first.mean() - second.mean()) ** 2)


def fused_predictions(emotk, ratings, vectors):
    """Train on the first 300, in which each fifth valence is missing, and predict the rest."""
    keys = [f"u{n:03}" for n in range(len(ratings))]
    write_pairs("d/utt2arousal", zip(keys[:300], ratings[:, 0], strict=False))
    write_pairs("d/utt2valence", {keys[n]: ratings[n, 1] for n in range(300) if n % 5})
    for name, part in zip("ab", np.split(vectors.astype("f4"), 2, axis=1), strict=True):
        rows = [Entry(key, part[n], f"s{n // 20}", n + 9) for n, key in enumerate(keys)]
        write_table(f"{name}.h5", Lineage().then("import-vectors", {"name": name}), rows)
        held = "--held-out-scores", f"{name}-held.tsv"
        emotk(
            "train-linear", "--target", "valence,arousal", *held, f"{name}.h5", "d", f"{name}-m.h5"
        )
        emotk("score", f"{name}-m.h5", f"{name}.h5", f"{name}.tsv")
    emotk("fuse", "--train", "d", "--target", "arousal,valence", "a-held.tsv", "b-held.tsv", "f.h5")
    emotk("fuse", "--apply", "f.h5", "b.tsv", "a.tsv", "out.tsv")
    lineage = read_table("out.tsv").lineage
    assert (lineage.classes, lineage.is_ratings) == (("arousal", "valence"), True)
    return np.array(list(values("out.tsv").values()))[300:]


@pytest.mark.slow
@pytest.mark.parametrize("is_shuffled", [False, True])
def test_predictions_have_the_ratings_mean_and_spread(emotk, is_shuffled):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(900, 20))
    signal = vectors[:, [0, 1]] + vectors[:, [10, 11]]
    ratings = (signal + random.normal(size=(900, 2))) * [1, 20] + [4, -50]
    if is_shuffled:
        random.shuffle(ratings)
    found = fused_predictions(emotk, ratings, vectors)
    for ours, truth in zip(found.T, ratings[300:].T, strict=True):
        assert is_shuffled or ours.std() == pytest.approx(truth.std(), rel=0.25)
        # The best possible is the root of 2/3.
        assert concordance(ours, truth) == pytest.approx(0 if is_shuffled else 0.8, abs=0.1)
    assert "no probabilities" in emotk.fails(
        "fuse",
        "--apply",
        "f.h5",
        "--class-priors",
        "arousal=1,valence=1",
        "a.tsv",
        "b.tsv",
        "o.tsv",
    )


def test_the_slopes_are_scikit_learns_but_for_their_stretch():
    random = np.random.default_rng(1)
    vectors = random.normal(size=(80, 6)).astype("f4")
    ratings = vectors[:, :1] + random.normal(size=(80, 1))
    ratings[::4] = np.nan
    fit = ridge.fit_ratings(vectors.__getitem__, ratings, 6, np.ones(80), np.arange(80) % 5, [3.0])
    rated = ~np.isnan(ratings[:, 0])
    theirs = Ridge(3.0).fit(vectors[rated], ratings[rated, 0]).coef_
    stretch = fit.weights[0, 0] / theirs[0]
    np.testing.assert_allclose(fit.weights[:-1, 0], stretch * theirs, atol=0.01)
    assert fit.held_out[rated].std() == pytest.approx(ratings[rated].std(), rel=1e-3)
