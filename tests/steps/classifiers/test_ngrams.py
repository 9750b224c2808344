from pathlib import Path

import numpy as np
from helpers import assert_same, entries, write

TEXT = "a okay\nb fine <Laugh>\nc okay <Laugh> <Laugh>\nd no <B> no\ne okay\nf <Laugh> unheard\ng\n"


def test_noises_decide_and_a_common_sentence_is_no_leak(emotk):
    write("d/text", TEXT), write("d/utt2spk", "a 1\nb 1\nc 1\nd 1\ne 2\nf 2\ng 1\n")
    emotk("train-ngram", "d/text", write("labels", "a flat\nb glad\nc glad\nd flat\n"), "m.h5")
    emotk("score", "m.h5", "d/text", "s.tsv")
    rows = entries("s.tsv")
    assert [rows[key].values.argmax() for key in "ef"] == [0, 1]
    assert [str(rows[key].in_training) for key in "aeg"] == ["utterance", "no", "speaker"]
    assert np.isfinite(rows["g"].values).all()


def test_arpa_out_and_in_gives_the_same_scores(emotk):
    emotk(
        "train-ngram",
        "--smoothing",
        "katz",
        write("text", TEXT),
        write("labels", "a x/y\nb z\nc z\n"),
        "m.h5",
    )
    emotk("convert-ngram", "m.h5", "arpa")
    emotk("convert-ngram", "--tokenize", "words", "arpa", "back.h5")
    for name in ("m", "back"):
        emotk("score", f"{name}.h5", "text", f"{name}.tsv")
    assert_same("m.tsv", "back.tsv")
    assert Path("back.tsv").read_text().startswith("utt\tx/y\tz\t")
    write("arpa/z.arpa", Path("arpa/z.arpa").read_text()[:-20])
    assert "z.arpa" in emotk.fails("convert-ngram", "arpa", "back.h5")
