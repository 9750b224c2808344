import numpy as np
import pytest

from emotk.models.held_out import inner_folds

ORIGINALS = [f"u{n % 30}" for n in range(90)]
CLASSES = ["abc"[n % 30 // 10] for n in range(90)]


@pytest.mark.parametrize("classes", [CLASSES, None])
@pytest.mark.parametrize(
    "speakers",
    [
        [""] * 90,
        ["me"] * 90,
        [f"s{n % 30 // 10}" for n in range(90)],  # each class is confined to one speaker
        [f"{['', 'sp0.9-', 'sp1.1-'][n // 30]}s{n % 5}" for n in range(90)],
    ],
)
def test_copies_share_their_originals_fold_and_each_class_is_in_several(speakers, classes):
    folds = inner_folds(speakers, classes, ORIGINALS).reshape(3, 30)
    assert (folds == folds[0]).all()
    assert np.ptp(np.bincount(folds[0])) <= 3 < 2 * len(set(folds[0]))
    if classes:
        assert all(len(set(each)) >= 3 for each in np.split(folds[0], 3))


def test_known_speakers_stay_whole_beside_unknown_ones():
    speakers = ["p", "q", "r", ""] * 10
    folds = inner_folds(speakers, list("aaaabbbb") * 5).reshape(10, 4)
    assert [len(set(each)) for each in folds.T] == [1, 1, 1, 7]
