"""Training on augmented copies."""

import numpy as np
import pytest
from helpers import values, write_pairs
from sklearn.linear_model import Ridge

from emotk.tables.entry import Entry
from emotk.tables.io import write_table
from emotk.tables.lineage import Lineage


def write_copies(vectors, labels):
    """`vectors` is shaped (originals, 3, width). No speaker is known, so only utt2uniq ties them."""
    keys = {f"{copy}-u{n:03}": (n, copy) for copy in range(3) for n in range(len(vectors))}
    write_table("v.h5", Lineage(), [Entry(k, vectors[at].astype("f4")) for k, at in keys.items()])
    write_pairs("d/utt2label", {key: "ab"[labels[n]] for key, (n, _) in keys.items()})
    write_pairs("d/utt2uniq", {key: f"0-u{n:03}" for key, (n, _) in keys.items()})
    return keys


@pytest.mark.slow
@pytest.mark.parametrize("stretch", [1, 2])
def test_random_labels_stay_at_chance_though_copies_are_nearly_alike(emotk, stretch):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(200, 1, 300)) + random.normal(0, 0.05, (200, 3, 300))
    labels = random.permutation(200) % 2
    keys = write_copies(vectors, labels)
    held = "--held-out-scores", "held.tsv"
    emotk("train-linear", "--copy-stretch", stretch, *held, "v.h5", "d/utt2label", "m.h5")
    right = [row.argmax() == labels[keys[key][0]] for key, row in values("held.tsv").items()]
    assert np.mean(right) == pytest.approx(0.5, abs=0.1)


def test_stretching_is_ridge_on_the_stretched_vectors(emotk):
    random = np.random.default_rng(0)
    labels = np.arange(60) % 2
    vectors = (
        random.normal(size=(60, 3, 4)) + random.normal(size=(60, 1, 4)) + labels[:, None, None]
    )
    keys = write_copies(vectors, labels)
    emotk("train-linear", "--copy-stretch", 3, "--penalty", 5, "v.h5", "d/utt2label", "m.h5")
    emotk("score", "m.h5", "v.h5", "s.tsv")
    scaled = (vectors - vectors.mean((0, 1))) / vectors.std((0, 1)) / 2
    means = scaled.mean(axis=1, keepdims=True)
    theirs = Ridge(5).fit((means + 3 * (scaled - means)).reshape(-1, 4), labels.repeat(3) - 0.5)
    expected = theirs.predict(np.array([scaled[at] for at in keys.values()]))
    ours = np.array([row[1] for row in values("s.tsv").values()])
    # Scores of unusual vectors are shrunk, so the median is compared.
    assert np.median(ours / expected) == pytest.approx(1, abs=0.01)
