"""adapt-model with the starter on real speech: it helps, or says why it wrote nothing."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import values, write, write_pairs

from emotk import api

pytestmark = pytest.mark.slow
CLASSES = ("anger", "happiness", "neutral", "sadness")


@pytest.fixture
def clips(real_data):
    """clips(COUNT, *CLASSES): (path, speaker, label) of nEMO, spread over its speakers."""
    pytest.importorskip("onnx", reason="the encoder extra is not installed")
    with (real_data / "nemo/corpus.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))

    def chosen(count, *classes, skip=0):
        own = ([row for row in rows if row["label"] == name] for name in classes)
        picked = (row for each in own for row in each[skip :: len(each) // count][:count])
        return [(real_data / "nemo" / row["path"], row["speaker"], row["label"]) for row in picked]

    return chosen


def table(rows, header="path,speaker,label", name="table.csv"):
    return write(name, "\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def audio_list(rows):
    return write_pairs("audio.scp", {f"clip{at}": row[0] for at, row in enumerate(rows)})


def shares(emotk, model, rows):
    emotk("score", model, audio_list(rows), "scores.tsv")
    decisions = [each.argmax() for each in values("scores.tsv").values()]
    return dict(zip(CLASSES, np.bincount(decisions, minlength=4) / len(rows), strict=True))


def average_after(printed):
    return float(re.search(r"^average .* (\S+)$", printed, re.M)[1])


def shuffled_labels(rows):
    labels = np.random.default_rng(0).permutation([label for *_, label in rows])
    return [(path, speaker, label) for (path, speaker, _), label in zip(rows, labels, strict=True)]


def test_calm_audio_without_labels_gains_no_emotion(emotk, clips, real_data):
    calm = [(each,) for each in sorted((real_data / "timit").glob("*/*.flac"))[::3]]
    printed = emotk("adapt-model", "starter", audio_list(calm), "new.h5").out
    assert "assumed to be anger 5%, happiness 5%, neutral 85%, sadness 5%" in printed
    assert shares(emotk, "new.h5", calm)["neutral"] >= shares(emotk, "starter", calm)["neutral"]


def test_angry_audio_is_not_taken_for_neutral(emotk, clips, real_data):
    angry = [(each,) for each in sorted(real_data.glob("ravdess/*/03-01-05-01-01-01-*.flac"))]
    message = emotk.fails("adapt-model", "starter", audio_list(angry), "new.h5")
    assert "sounds more like anger than neutral" in message
    priors = "anger=0.85,happiness=0.05,neutral=0.05,sadness=0.05"
    emotk("adapt-model", "--class-priors", priors, "starter", "audio.scp", "new.h5")
    assert shares(emotk, "new.h5", angry)["anger"] > 0.8


def test_labels_for_two_classes_spare_the_others(emotk, clips):
    emotk("adapt-model", "starter", table(clips(12, "anger", "sadness")), "new.h5")
    assert shares(emotk, "new.h5", clips(16, "neutral"))["neutral"] > 0.85
    assert "of anger, sadness alone" in emotk("show-info", "new.h5").out


@pytest.mark.parametrize("mark", ["NA", "no-speech"])
def test_a_mark_that_is_no_label_keeps_the_classes(emotk, clips, mark):
    *rows, (path, speaker, _) = clips(6, *CLASSES)
    emotk("adapt-model", "starter", table([*rows, (path, speaker, mark)]), "new.h5")
    assert api.load_model("new.h5").classes == CLASSES


@pytest.mark.parametrize(("slip", "cause"), [("nuetral", "slip for neutral"), ("bored", "1 row")])
def test_a_stray_label_is_refused(emotk, clips, slip, cause):
    *rows, (path, speaker, _) = clips(6, *CLASSES)
    assert cause in emotk.fails(
        "adapt-model", "starter", table([*rows, (path, speaker, slip)]), "new.h5"
    )


def test_a_second_pass_is_tested_as_the_first_was(emotk, clips):
    rows = clips(8, *CLASSES)
    first = emotk("adapt-model", "starter", table(rows), "first.h5").out
    assert emotk("adapt-model", "first.h5", "table.csv", "second.h5").out == first
    assert average_after(first) < 0.95
    grown = table([*rows, *clips(2, *CLASSES, skip=1)])
    expected = emotk("adapt-model", "starter", grown, "direct.h5").out
    assert emotk("adapt-model", "second.h5", grown, "third.h5").out == expected
    assert "already learned" in emotk.fails("adapt-model", "third.h5", table(rows[::2]), "x.h5")


def test_copies_under_other_names_do_not_make_random_labels_right(emotk, clips):
    rows = shuffled_labels(clips(6, *CLASSES))
    for at, (path, speaker, label) in enumerate(rows.copy()):
        samples, rate = soundfile.read(path)
        soundfile.write(f"copy{at}.wav", 0.8 * samples[400:], rate)
        rows.append((f"copy{at}.wav", f"not-{speaker}", label))
    message = emotk.fails("adapt-model", "starter", table(rows), "new.h5")
    assert average_after(message) < 0.5
    assert not Path("new.h5").exists()


def test_corrections_in_a_new_column_are_asked_about_and_then_learned(emotk, clips, real_data):
    rows = [(path.name, who, "neutral", label) for path, who, label in clips(6, *CLASSES)]
    command = ["adapt-model", "--audio-dir", real_data / "nemo", "starter"]
    corpus = table(rows, "path,speaker,label,corrected")
    assert "--column label=corrected" in emotk.fails(*command, corpus, "new.h5")
    printed = emotk(*command, "--column", "label=corrected", corpus, "new.h5").out
    assert re.search(r"^anger +6 ", printed, re.M)


def test_a_worse_model_is_not_written(emotk, clips, real_data):
    """The labels are the starter's own answers, which nothing learned from them can beat."""
    paths = sorted((real_data / "ravdess").glob("*/03-01-0[1345]-01-01-01-0*.flac"))
    model = api.load_model("starter")
    rows = [(path, path.parent.name, model.timeline(path)[0].label) for path in paths]
    assert "worse than the old" in emotk.fails("adapt-model", "starter", table(rows), "new.h5")
    assert not Path("new.h5").exists()


def test_python_adapts_as_the_command_does(emotk, clips):
    corpus = table(clips(6, *CLASSES), "path,speaker,mood")
    found = api.adapt_model("starter", corpus, "a.h5", priors="equal", columns={"label": "mood"})
    options = ["--class-priors", "equal", "--column", "label=mood"]
    assert f"{found}\n" == emotk("adapt-model", *options, "starter", corpus, "b.h5").out
    assert found.priors == dict.fromkeys(CLASSES, 0.25)
    with pytest.raises(api.EmotkError, match="an input"):
        api.adapt_model("a.h5", corpus, "a.h5", columns={"label": "mood"})


def test_real_interviews_are_taken_to_be_calm(emotk, clips, real_data):
    paths = sorted((real_data / "sarawak").glob("*.flac"))[:3]
    assert "assumed" in emotk("adapt-model", "starter", audio_list(zip(paths)), "new.h5").out


def test_wrong_shares_are_warned_of(emotk, clips, real_data):
    angry = audio_list(zip(sorted(real_data.glob("ravdess/*/03-01-05-02-01-01-*.flac"))))
    printed = emotk("adapt-model", "--class-priors", "equal", "starter", angry, "new.h5").err
    assert "warning: anger falls" in printed


def test_a_new_class_keeps_the_cut_offs(emotk, clips):
    emotk("adapt-model", "starter", table(clips(8, "anger", "fear", "neutral")), "new.h5")
    assert api.load_model("new.h5").cutoffs.keys() == {"anger", "fear"}
    few_calm = table(clips(8, "anger", "fear") + clips(4, "neutral"))
    emotk("adapt-model", "starter", few_calm, "few.h5")
    least = 0.9 * api.load_model("starter").cutoffs["anger"]
    assert api.load_model("few.h5").cutoffs["anger"] >= least
    grown = table(clips(8, "anger", "fear") + clips(4, "neutral") + clips(24, "anger", skip=1))
    assert "starting again" in emotk("adapt-model", "few.h5", grown, "grown.h5").err
    merging = ["--labels", "anger,other=*", "starter", table(clips(12, "anger", "neutral"))]
    assert "flags no one" in emotk("adapt-model", *merging, "two.h5").err


@pytest.mark.parametrize("confirmed", [0, 1])
def test_predicts_rows_need_the_right_ones_confirmed(emotk, clips, confirmed):
    rows = clips(6, *CLASSES)
    header, *lines = emotk("predict", "starter", *(row[0] for row in rows)).out.splitlines()
    own = write("own.tsv", "\n".join([header, *lines]))
    assert "own answer" in emotk.fails("adapt-model", "starter", own, "new.h5")
    truth = {str(path): label for path, _, label in rows}
    cells = [truth[line.split()[0]] for line in lines]
    right = [at for at, line in enumerate(lines) if line.split()[3] == cells[at]][confirmed:]
    marked = [f"{line}\t{cells[at] * (at not in right)}" for at, line in enumerate(lines)]
    write("rows.tsv", "\n".join([f"{header}\tcorrected", *marked]))
    options = ["--column", "label=corrected", "starter", "rows.tsv", "new.h5"]
    assert "was right too" in emotk.fails("adapt-model", *options)
