"""From a CSV to a report, a model and labels."""

import csv
import json
import select
import shutil
import subprocess
from pathlib import Path

import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from helpers import ROOT, assert_same, result, shell, values, voice, write, write_pairs

from emotk import api
from emotk.tables.text.lists import read_labels

pytestmark = pytest.mark.slow

HOSTILE = "=<script>alert(1)<b>$x"
CLASSES = {"low": 1.0, HOSTILE: 2.0}


def custom(options):
    done = shell(f"'{ROOT}/recipes/custom/run.sh' {options}")
    assert done.returncode == 0, done.stderr
    return done


def write_corpus(folder, name="corpus.csv", numbers=range(36), relabel=lambda number, label: label):
    rows = ["File,Speaker ID,Emotion,Text"]
    for number in numbers:
        label, pitch = list(CLASSES.items())[number % 2]
        soundfile.write(
            folder / f"clip{number}.wav",
            voice(number, pitch=pitch * (1 + number // 12 / 20)),
            16000,
        )
        rows.append(
            f"clip{number}.wav,person{number // 12},{relabel(number, label)},{'oh wow' if number % 2 else 'fine'}"
        )
    return write(folder / name, "\n".join(rows))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("custom")
    custom(f"--corpus {write_corpus(folder)} --exp {folder}/exp")
    shutil.copy(folder / "exp/model.h5", folder)
    return folder


def rows_of(text):
    return list(csv.DictReader(text.splitlines(), delimiter="\t"))


def test_a_table_gives_a_result_and_a_model_with_nothing_of_the_corpus(emotk, trained):
    report = result(trained / "exp/pooled/fused/test.json")
    assert (report["protocol"], report["count"], report["uar"]) == ("speaker-independent", 36, 1)
    assert sum(values(trained / "exp/scores.tsv")["clip3"]) == pytest.approx(1)
    stored = (trained / "model.h5").read_bytes()
    assert not any(secret in stored for secret in (b"person", b"clip", b"oh wow", bytes(trained)))
    assert "average recall 1.000 on 36 utterances" in emotk("show-info", trained / "model.h5").out


def test_predict_gives_the_scores_of_the_single_commands(emotk, trained):
    exp = trained / "exp"
    names = ("mfcc", "low", "intonation", "voice-stats", "intonation-stats", "mfcc-stats")
    tables = [exp / f"feats/{name}.scp" for name in names]
    originals = f"--keys={exp}/data/utt2spk"
    emotk("score", originals, exp / "final/classic/model.h5", *tables, "s.tsv")
    emotk(
        "fuse",
        "--apply",
        exp / "final/fused/fuser.h5",
        "--class-priors",
        f"low=9,{HOSTILE}=1",
        "s.tsv",
        "f.tsv",
    )
    lines = emotk(
        "predict",
        "--format",
        "jsonl",
        "--class-priors",
        f"low=9,{HOSTILE}=1",
        trained / "model.h5",
        exp / "data",
    ).out
    found = {
        row["file"]: np.array(list(row["scores"].values()))
        for row in map(json.loads, lines.splitlines())
    }
    assert_same("f.tsv", found, 1e-5)


def test_a_folds_labels_cannot_change_its_scores_and_shuffled_ones_give_chance(emotk, trained):
    flipped = write_corpus(
        Path(),
        relabel=lambda number, label: list(CLASSES)[number // 2 % 2] if number < 12 else label,
    )
    custom(f"--corpus {flipped} --exp e --stop-stage 3")
    assert_same("e/folds/1/fused/test.tsv", trained / "exp/folds/1/fused/test.tsv")
    assert (
        np.abs(
            values("e/folds/2/fused/test.tsv")["clip12"]
            - values(trained / "exp/scores.tsv")["clip12"]
        ).max()
        > 0.001
    )
    emotk("evaluate", "--json", "r.json", "e/folds/1/fused/test.tsv", "e/folds/1/test/utt2label")
    assert result("r.json")["uar"] == 0.5


def test_it_says_when_it_cannot_know(emotk, trained):
    speech = voice(100, pitch=2)
    soundfile.write("right.flac", np.stack([0 * speech, speech], axis=1).repeat(3, axis=0), 48000)
    soundfile.write("=narrow.wav", soxr.resample(speech, 16000, 8000), 8000)
    soundfile.write(
        "upsampled.wav", soxr.resample(soxr.resample(speech, 16000, 8000), 8000, 16000), 16000
    )
    soundfile.write("zeros.wav", np.zeros(16000), 16000)
    soundfile.write("blip.wav", speech[3000:5000], 16000)
    soundfile.write("noise.wav", np.random.default_rng(0).normal(0, 0.1, 16000), 16000)
    soundfile.write("buzzer.wav", 0.2 * np.sign(np.sin(np.arange(16000) / 5)), 16000)
    rows = {row["file"]: row for row in rows_of(emotk("predict", trained / "model.h5", ".").out)}
    assert rows["right.flac"]["label"] == f"'{HOSTILE}"
    assert [rows[f"{name}.wav"]["label"] for name in ("zeros", "blip", "noise", "buzzer")] == [
        "no-speech"
    ] * 4
    for name in ("'=narrow.wav", "upsampled.wav"):  # the band is a cause, not a note of its own
        assert rows[name]["note"] in ("", "lacks the band over 4000 Hz; unlike the training audio")


def meeting(turns):
    return np.concatenate(
        [part for n in range(turns) for part in (np.zeros(12000), voice(200 + n, pitch=1 + n % 2))]
    )[:-1600]


def test_a_long_recording_gets_a_timeline(emotk, trained):
    soundfile.write("talk.wav", meeting(12), 16000)
    rows = rows_of(emotk("predict", "--timelines", "out", trained / "model.h5", "talk.wav").out)
    assert [row["label"] for row in rows] == ["low", f"'{HOSTILE}"] * 6
    assert float(rows[-1]["end"]) == pytest.approx(len(meeting(12)) / 16000, abs=0.05)
    grid = parselmouth.read("out/talk.TextGrid")
    assert parselmouth.praat.call(grid, "Get label of interval", 1, 2) == "low"
    assert Path("out/talk.png").stat().st_size > 5000
    mixed = rows_of(emotk("predict", "--smooth", 0.5, trained / "model.h5", "talk.wav").out)
    assert float(mixed[1]["low"]) == pytest.approx(
        np.average([float(r["low"]) for r in rows[:3]], weights=[1, 2, 1]), abs=1e-3
    )


@pytest.mark.parametrize("is_raw", [True, False])
def test_a_live_segment_is_labelled_before_more_than_half_a_second_has_followed(trained, is_raw):
    header = (
        b""
        if is_raw
        else b"RIFF\xff\xff\xff\xff" + (trained / "clip0.wav").read_bytes()[8:40] + b"\xff" * 4
    )
    command = [
        "predict",
        "--format=jsonl",
        *["--raw-rate=16000"] * is_raw,
        trained / "model.h5",
        "-",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(
            header + (np.concatenate([meeting(1), np.zeros(7200)]) * 32768).astype("<i2").tobytes()
        )
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 120)[0]
        assert json.loads(process.stdout.readline())["label"] == "low"
    assert process.returncode == 0


def test_speaker_normalised_models_text_and_another_corpus(emotk):
    train, test = (
        write_corpus(Path(), numbers=range(24)),
        write_corpus(Path(), "test.csv", range(24, 36)),
    )
    printed = custom(
        f"--corpus {train} --test-corpus {test} --exp e --augment 0 --speaker-norm true --use-text true"
    ).stdout
    assert "Text alone" in printed
    assert sorted(values("e/scores.tsv")) == [f"clip{n}" for n in range(24, 36)]
    clips = [f"clip{n}.wav" for n in range(24, 36)]
    assert "--utt2spk" in emotk.fails("predict", "e/model.h5", *clips)
    write_pairs("utt2spk", {Path(each).stem: "p" for each in clips})
    assert "under two utterances" in emotk.fails(
        "predict", "--utt2spk", "utt2spk", "e/model.h5", clips[0]
    )
    together = rows_of(emotk("predict", "--utt2spk", "utt2spk", "e/model.h5", *clips).out)
    assert float(together[1]["low"]) == pytest.approx(
        values("e/folds/1/acoustic/test.tsv")["clip25"][1], abs=1e-3
    )
    enrolled = emotk("predict", *(f"--enrol={each}" for each in clips), "e/model.h5", clips[1]).out
    assert rows_of(enrolled) == [together[1] | {"speaker": ""}]


def test_class_folders_with_the_encoder_say_that_speakers_are_not_known(emotk):
    pytest.importorskip("onnx", reason="the encoder extra is not installed")
    for number in range(16):
        Path(folder := f"corpus/{'ab'[number % 2]}").mkdir(parents=True, exist_ok=True)
        soundfile.write(f"{folder}/{number}.wav", voice(number, pitch=1 + number % 2), 16000)
    emotk("prepare-data", "auto", "corpus", "data")
    write_pairs(
        "data/utt2split",
        {key: "test" if int(key) < 4 else "train" for key in read_labels("data/utt2label")},
    )
    printed = custom(
        "--corpus data --exp e --nj 1 --augment 0 --system encoder --encoder openai/whisper-tiny"
    ).stdout
    assert "may be optimistic" in printed
    assert result("e/pooled/fused/test.json")["uar"] == 1
    assert [row["label"] for row in rows_of(emotk("predict", "e/model.h5", "corpus/b").out)] == [
        "b"
    ] * 8


def test_the_python_interface(emotk, trained):
    samples, rate = soundfile.read(trained / "clip0.wav", dtype="int16")
    emotk(
        "extract-feats", "--sample-rate", 8000, write("wav.scp", f"u {trained}/clip0.wav"), "f.h5"
    )
    api.write_table("mine.ark", {"u": api.extract_features(samples, rate, sample_rate=8000)})
    assert_same(api.read_table("mine.ark"), api.read_table("f.h5"))
    assert api.load_model(trained / "model.h5").predict(samples, rate).label == "low"
    assert api.read_columns("f.h5") == api.feature_names(sample_rate=8000)
    assert len(api.read_columns("f.h5")) == api.read_table("f.h5")["u"].shape[1]
    with pytest.raises(api.EmotkError, match="no setting dither"):
        api.extract_features(samples, rate, dither=1)
