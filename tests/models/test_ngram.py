import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import write
from hypothesis import given
from hypothesis import strategies as st

from emotk.models.ngram import END, START, NgramSettings, good_turing, tokens_of, train
from emotk.tables.formats.arpa import arpa_lines, parse_arpa

WORDS = list("abcde")
IRSTLM = Path("/usr/lib/irstlm/bin/score-lm")


@given(
    st.lists(st.lists(st.sampled_from(WORDS[:4]), max_size=6), min_size=1, max_size=30),
    st.sampled_from(["katz", "witten-bell"]),
    st.sampled_from(["auto", "1", "2", "1,3,1", "3,1"]),
    st.sampled_from([WORDS, WORDS[:4]]),
)
def test_every_context_sums_to_one_and_no_word_is_impossible(sentences, smoothing, least, words):
    model = train(sentences, words, NgramSettings(smoothing=smoothing, min_counts=least))
    for context in [(START,), *((a, b) for a in [START, *words] for b in words)]:
        probabilities = [10 ** model.log10((*context, word)) for word in [*words, END]]
        assert sum(probabilities) == pytest.approx(1)
        assert min(probabilities) > 1e-9


def test_witten_bell_by_hand():
    model = train([["a", "b"], ["a"]], "abc", NgramSettings(order=2, min_counts="1"))
    unigram_b = (1 + 3 / 4) / (5 + 3)  # 5 tokens of 3 kinds; 4 words with the end
    assert 10 ** model.log10(("b",)) == pytest.approx(unigram_b)
    assert 10 ** model.log10(("a", "b")) == pytest.approx((1 + 2 * unigram_b) / (2 + 2))
    assert 10 ** model.log10(("a", "c")) == pytest.approx(2 / 4 * (3 / 4) / 8)


def test_good_turing_by_hand():
    # n1 = 20, n2 = 6, n3 = 2 and no n4, so k falls to 2 and A = 3 * 2 / 20.
    discounts = good_turing([1] * 20 + [2] * 6 + [3] * 2, 7)
    assert discounts == pytest.approx({1: (0.6 - 0.3) / 0.7, 2: (0.5 - 0.3) / 0.7})
    assert good_turing([2, 3], 7) == {}


def test_katz_follows_srilm_on_small_data():
    model = train([["a", "b"], ["a", "b"], ["b"]], "abc", NgramSettings(smoothing="katz"))
    # Unigrams are not discounted, so 1 joins the 8 tokens to leave something for c.
    assert [10 ** model.log10((word,)) for word in "abc"] == pytest.approx([2 / 9, 3 / 9, 1 / 9])
    assert (START, "a", "b") in model.probabilities
    assert (START, "b", END) not in model.probabilities


@pytest.mark.skipif(not IRSTLM.exists(), reason="IRSTLM is not installed")
@pytest.mark.parametrize("smoothing", ["katz", "witten-bell"])
def test_irstlm_gives_our_arpa_file_the_same_scores(tmp_path, smoothing):
    random = np.random.default_rng(0)
    sentences = [
        [f"w{n % 60}" for n in random.zipf(1.5, random.integers(1, 9))] for _ in range(600)
    ]
    vocabulary = {word for each in sentences for word in each} | {END}
    model = train(sentences[:500], vocabulary, NgramSettings(smoothing=smoothing))
    lines = list(arpa_lines(model))
    arpa = write(tmp_path / "class.arpa", "\n".join(lines) + "\n")
    text = "".join(f"<s> {' '.join(each)} </s>\n" for each in sentences[450:])
    theirs = subprocess.run(
        [IRSTLM, f"-lm={arpa}"], input=text, capture_output=True, text=True, check=True
    )
    for each in (model, parse_arpa(enumerate(lines), "class.arpa")):
        ours = [
            each.average_log_likelihood(s, vocabulary) * (len(s) + 1) / math.log(10)
            for s in sentences[450:]
        ]
        # IRSTLM scores <s> too, at the -99 that stands for never.
        np.testing.assert_allclose(ours, np.array(theirs.stdout.split(), float) + 99, atol=2e-3)


def test_tokens_keep_noises_and_emotional_punctuation():
    text = "Well, I “can’t”<Laugh> -- [cough] re-do it... OK?! <s> नमस्ते"
    expected = "well i can't <laugh> [cough] re-do it . . . ok ? ! नमस्ते"
    assert tokens_of(text, "words") == expected.split()
    assert tokens_of("Well, <Laugh>", "whitespace") == ["Well,", "<Laugh>"]
