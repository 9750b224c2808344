"""Alignment and recognition of frames that are drawn from the model, so that the truth is known."""

from itertools import pairwise, product

import numpy as np
import pytest

from emotk.phones.align import forced, sphinx
from emotk.phones.align.observations import Observations
from emotk.phones.align.phone_loop import PhoneLoop
from emotk.phones.align.pronunciations import parse_transcript
from emotk.phones.align.viterbi import best_path


@pytest.fixture(scope="module")
def model():
    return sphinx.read_model()


def draw(model, phones):
    """Four frames from each state of each triphone."""
    random = np.random.default_rng(0)
    indices = [model.phones.index(each) for each in phones.split()]
    frames = []
    for left, phone, right in zip(
        indices[:1] + indices, indices, indices[1:] + indices[-1:], strict=False
    ):
        for senone in np.repeat(model.senones(phone, left, right, 0), 4):
            for stream in range(3):
                weights = model.weights[stream, senone].astype(float)
                row = model.gaussians[phone, stream, random.choice(128, p=weights / weights.sum())]
                variance = -0.5 / row[13:26]
                frames.append(random.normal(row[:13] * variance, np.sqrt(variance)))
    features = np.array(frames, np.float32).reshape(-1, 3, 13).swapaxes(0, 1)
    heard = Observations(
        features, np.arange(features.shape[1]), model.best_log_likelihoods(features)
    )
    return heard, np.repeat(indices, 12)


def align(model, heard, text):
    return forced.align(model, heard, parse_transcript(text, sphinx.read_dictionary()).tokens)


@pytest.mark.slow
def test_best_path_beats_every_other():
    random = np.random.default_rng(0)
    scores, gains = random.normal(size=(5, 3)).astype(np.float32), random.normal(size=(3, 3))
    opening, closing = random.normal(size=(2, 3))

    def total(path):
        moves = sum(gains[pair] for pair in pairwise(path))
        return opening[path[0]] + scores[range(5), path].sum() + moves + closing[path[-1]]

    arcs = [[(source, gains[source, state]) for source in range(3)] for state in range(3)]
    found = best_path(scores, np.arange(3), arcs, opening, closing)
    assert tuple(found) == max(product(range(3), repeat=5), key=total)


def test_the_model_holds_probabilities(model):
    # Weights are stored in a byte each, rounded down.
    np.testing.assert_allclose(model.weights.sum(axis=2), 0.95, atol=0.05)
    s, k, w = (model.phones.index(each) for each in "skw")
    assert model.trigram[s, k].sum() == pytest.approx(1, abs=0.05)
    # English has "squ", but no word begins with "wk".
    assert model.trigram[s, k, w] > 10 * model.trigram[model.phones.index("sil"), w, k]


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("Tomato, sauce.", "sil t ah m aa t ow sil s ao s sil"),
        ("Tomato, sauce.", "t ah m ey t ow s ao s"),
        ("June 3", "sil jh uw n th er d sil"),
        ("June 3", "sil jh uw n th r iy sil"),
        ("my zhoofee [noise] shoe", "sil m ay zh uw f iy sh uw sil"),
    ],
)
def test_alignment_finds_what_was_said_and_when(model, text, phones):
    heard, truth = draw(model, phones)
    starts, found = align(model, heard, text)
    assert " ".join(model.phones[each] for each in found) == phones
    np.testing.assert_allclose(starts, np.arange(0, len(truth), 12), atol=3)


def test_alignment_refuses_what_cannot_be_right(model, monkeypatch):
    heard, _ = draw(model, "s iy sh iy s iy")
    with pytest.raises(forced.AlignmentError, match="does not sound like"):
        align(model, heard, "normal lawn owl")
    with pytest.raises(forced.AlignmentError, match="too long for the audio"):
        align(model, heard, "see " * 12 + "a")
    monkeypatch.setattr(forced, "_MAX_LOG_LIKELIHOOD_GAP", np.inf)
    assert align(model, heard, "see " * 12)[0].tolist() == list(range(0, 72, 3))
    monkeypatch.setattr(forced, "_MAX_CELLS", 1000)
    with pytest.raises(forced.AlignmentError, match="too long to align"):
        align(model, heard, "see she see")


@pytest.mark.slow
def test_the_phone_loop_finds_the_phones(model):
    heard, truth = draw(model, "sil sh iy w aa z s m ay l ih ng sil")
    assert np.mean(PhoneLoop(model).recognise(heard.features) == truth) > 0.9
