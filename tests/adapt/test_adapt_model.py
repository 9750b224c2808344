"""Generated voices are `low` or `high`. Those of the new population are all higher."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import ROOT, assert_same, values, voice, write, write_pairs

from emotk import cli
from emotk.systems.packing import read_system

pytestmark = pytest.mark.slow
NEW = range(24)
TRAINING = """
extract-feats --type f0 old f0.h5
extract-feats --speech-only true old mfcc.h5
pool-feats f0.h5 pitch.h5
train-ubm --num-gauss 2 mfcc.h5 ubm.h5
train-linear --held-out-scores a.tsv pitch.h5 old/utt2label a.h5
train-linear --held-out-scores b.tsv --ubm ubm.h5 mfcc.h5 old/utt2label b.h5
train-linear --speaker-norm true pitch.h5 old/utt2label normalised.h5
train-gmm --num-gauss 1 mfcc.h5 old/utt2label gmms.h5
fuse --train old/utt2label a.tsv b.tsv fuser.h5
pack-model --feats mfcc.h5 a.h5 b.h5 fuser.h5 system.h5
"""


def label_of(number):
    return ["low", "high"][number % 2]


def write_population(folder, numbers, pitch):
    Path(folder).mkdir()
    for n in numbers:
        samples = voice(n, pitch=pitch * (1 + 0.4 * (n % 2)) * (1 + n % 5 / 100))
        soundfile.write(f"{folder}/clip{n:02}.wav", samples, 16000)
    write_pairs(f"{folder}/wav.scp", {f"clip{n:02}": f"{folder}/clip{n:02}.wav" for n in numbers})
    write_pairs(f"{folder}/utt2spk", {f"clip{n:02}": f"talker{n // 4}" for n in numbers})


def write_table(label=label_of, numbers=NEW):
    rows = [f"new/clip{n:02}.wav,talker{n // 4},{label(n)}" for n in numbers]
    return write("new.csv", "\n".join(["path,speaker,label", *rows]))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_population("old", range(40, 56), 1.0), write_population("new", NEW, 1.35)
        write_pairs("old/utt2label", {f"clip{n}": label_of(n) for n in range(40, 56)})
        for name, *arguments in map(str.split, TRAINING.strip().splitlines()):
            cli.invoke(name, arguments)
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy(emotk, trained):
    shutil.copytree(trained, ".", dirs_exist_ok=True)


def adapt(emotk, model, corpus, out="adapted.h5"):
    return emotk("adapt-model", "--num-threads", 1, "--class-priors", "equal", model, corpus, out)


def accuracy(emotk, model, label=label_of):
    emotk("score", "--num-threads", 1, model, "new", "scores.tsv")
    classes = read_system(model).output.lineage.classes
    scores = values("scores.tsv")
    return np.mean([classes[scores[f"clip{n:02}"].argmax()] == label(n) for n in NEW])


@pytest.mark.parametrize("model", ["system.h5", "a.h5"])
def test_unlabelled_audio_mends_a_shift_and_leaves_no_trace(emotk, model):
    assert accuracy(emotk, model) < 0.7
    assert "24 unlabelled segments" in adapt(emotk, model, "new/wav.scp").out
    assert accuracy(emotk, "adapted.h5") > 0.9
    stored = Path("adapted.h5").read_bytes()
    assert b"clip0" not in stored
    assert b"talker" not in stored
    before, after = (
        emotk("predict", "--num-threads", 1, each, "new").out.count("unlike the training audio")
        for each in (model, "adapted.h5")
    )
    assert after <= 3 < before


def test_a_long_recording_is_cut_into_its_speech(emotk):
    clips = [soundfile.read(f"new/clip{n:02}.wav")[0] for n in NEW]
    Path("calls").mkdir()
    soundfile.write("calls/a.wav", np.concatenate([np.pad(e, 8000) for e in clips]), 16000)
    assert "24 unlabelled segments" in adapt(emotk, "system.h5", "calls").out


def test_labels_give_a_held_out_result_and_probabilities(emotk):
    printed = adapt(emotk, "a.h5", write_table(lambda n: label_of(n).title() * (n < 16))).out
    assert "speaker-independent" in printed
    _, count, before, after = next(
        e.split() for e in printed.splitlines() if e.startswith("average")
    )
    assert (count, float(before) < 0.7, float(after) > 0.9) == ("16", True, True)
    assert accuracy(emotk, "adapted.h5") > 0.9
    np.testing.assert_allclose([each.sum() for each in values("scores.tsv").values()], 1, atol=1e-4)
    assert f"average recall {after}" in emotk("show-info", "adapted.h5").out


def test_new_classes_replace_the_old_and_can_be_adapted_again(emotk):
    def renamed(number):
        return ["calm", "shrill"][number % 2]

    adapt(emotk, "system.h5", write_table(renamed))
    adapt(emotk, "adapted.h5", "new", "again.h5")
    assert accuracy(emotk, "again.h5", renamed) > 0.9


def test_a_speaker_normalised_model_needs_speakers(emotk):
    adapt(emotk, "normalised.h5", write_table())
    assert accuracy(emotk, "adapted.h5") > 0.9
    shutil.copy("new/wav.scp", "list.scp")
    assert "speaker column" in emotk.fails("adapt-model", "normalised.h5", "list.scp", "out.h5")


def test_too_little_audio_and_other_kinds_of_model_are_refused(emotk):
    def refusal(model, corpus):
        return emotk.fails("adapt-model", "--num-threads", 1, model, corpus, "out.h5")

    assert "at least 20 segments" in refusal("a.h5", write("few.scp", "a new/clip00.wav"))
    assert "at least 8" in refusal("a.h5", write_table(numbers=range(4)))
    assert "two or more classes" in refusal("a.h5", write_table(numbers=NEW[::2]))
    assert "--class-priors" in refusal("a.h5", "new/wav.scp")
    assert "--system classic" in refusal("gmms.h5", "new")
    assert "an input" in emotk.fails("adapt-model", "a.h5", write_table(), "a.h5")


def test_a_system_of_the_first_release_can_be_adapted(emotk):
    adapt(emotk, ROOT / "tests/stored/format-1/systems/speaker-norm.h5", write_table())
    assert accuracy(emotk, "adapted.h5") > 0.9


def test_an_adapted_model_gives_features_the_scores_of_their_audio(emotk):
    adapt(emotk, "a.h5", write_table())
    emotk("extract-feats", "--type", "f0", "new", "new-f0.h5")
    emotk("score", "adapted.h5", "new-f0.h5", "features.tsv")
    emotk("score", "--num-threads", 1, "adapted.h5", "new", "audio.tsv")
    assert_same("features.tsv", "audio.tsv", 1e-4)


def test_the_clips_that_a_model_learned_from_cannot_test_it(emotk):
    adapt(emotk, "a.h5", write_table())
    write_pairs("labels", {f"clip{n:02}": label_of(n) for n in NEW})
    emotk("score", "--num-threads", 1, "adapted.h5", "new", "scores.tsv")
    assert "--in-sample" in emotk.fails("evaluate", "scores.tsv", "labels")
    assert "16 were in the old model's training" in adapt(emotk, "system.h5", "old", "out.h5").out


def test_a_model_adapted_in_format_2_is_not_said_to_be_tested(emotk):
    printed = adapt(emotk, ROOT / "tests/stored/format-2/systems/adapted.h5", write_table()).out
    assert "clips that the old model may have learned from" in printed


def test_audio_unlike_both_populations_is_left_near_the_priors(emotk):
    adapt(emotk, "a.h5", write_table())
    printed = emotk("predict", "adapted.h5", ROOT / "tests/stored/format-2/clip.flac").out
    high, _, note = printed.splitlines()[1].split("\t")[4:7]
    assert (float(high), note) == (pytest.approx(0.5, abs=0.15), "unlike the training audio")
