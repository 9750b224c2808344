"""The model that ships, on real speech that it has not learned from unless a test says so."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from emotk import api
from emotk.systems.packing import model_path, read_system

CLASSES = ("anger", "happiness", "neutral", "sadness")
RATE = 16000


@pytest.fixture(scope="module")
def starter(real_data):
    pytest.importorskip("onnx", reason="the encoder extra is not installed")
    return api.load_model("starter")


def ravdess(folder, actor, emotion):
    paths = sorted(folder.glob(f"ravdess/Actor_{actor:02}/03-01-{emotion:02}-*.flac"))
    return [soundfile.read(each, dtype="float32")[0] for each in paths]


def test_the_starter_is_small_and_names_its_encoder():
    output = read_system("starter").output
    assert Path(model_path("starter")).stat().st_size < 2e6
    assert output.lineage.classes == CLASSES
    settings = output.lineage.history()[0].settings
    assert (settings["model"], len(settings["revision"])) == ("openai/whisper-small", 40)


def test_telemetry_is_off_before_onnx_runtime_can_be_imported():
    code = "import emotk, os, sys; print(os.environ[sys.argv[1]], 'onnxruntime' in sys.modules)"
    name = "ORT_DISABLE_TELEMETRY"
    environment = {key: value for key, value in os.environ.items() if key != name}
    printed = subprocess.check_output([sys.executable, "-c", code, name], env=environment)
    assert printed.split() == [b"1", b"False"]


@pytest.mark.slow
def test_an_interview_is_mostly_neutral_and_its_rows_agree_with_their_clips(starter, real_data):
    path = real_data / "sarawak/SM_FF_CENGKEK_001.flac"
    rows, (samples, rate) = starter.timeline(path), soundfile.read(path, dtype="float32")
    assert np.mean([row.label == "neutral" for row in rows]) > 0.75
    assert not starter.summary(rows)[0]["flagged"]
    for row in starter.timeline(path, talker_baseline=False)[:6]:
        clip = samples[round(row.start * rate) : round(row.end * rate)]
        assert starter.predict(clip, rate).scores == pytest.approx(row.scores, abs=1e-3)


@pytest.mark.slow
def test_a_pause_or_a_click_leaves_anger_as_it_was(starter, real_data):
    """These two clips are among its training data."""
    paths = (next(real_data.glob(f"emodb/**/{name}.*")) for name in ("08a01Wc", "08a02Wc"))
    first, second = (soundfile.read(each, dtype="float32")[0] for each in paths)
    quiet, click = np.zeros(3 * RATE), np.full(480, 0.5) * (-1) ** (np.arange(480) // 4)
    for parts in ([first, second], [first, quiet, second], [first, quiet, click]):
        samples = np.concatenate(parts)
        samples += 1e-3 * np.random.default_rng(0).standard_normal(len(samples))
        assert starter.predict(samples, RATE).scores["anger"] > 0.9


@pytest.mark.slow
def test_an_angry_caller_is_flagged_and_a_calm_one_is_not(emotk, starter, real_data):
    calm, angry = ravdess(real_data, 3, 1), ravdess(real_data, 3, 5)
    for name, turns in {"calm": calm * 2, "turning": calm + angry[-2:], "angry": angry}.items():
        soundfile.write(f"{name}.wav", np.concatenate(turns), RATE)
    soundfile.write("silent.wav", np.zeros(RATE), RATE)
    calls = [f"{name}.wav" for name in ("calm", "turning", "angry", "silent")]
    for options in ([], ["--class-priors", "equal"]):
        emotk("predict", *options, "--summary", "summary.csv", "starter", *calls)
        with Path("summary.csv").open() as file:
            records = list(csv.DictReader(file))
        assert [each["flagged"] for each in records] == ["", "anger", "anger", ""]
        assert [each["notes"] for each in records] == ["", "", "", "no speech detected"]


@pytest.mark.slow
def test_score_takes_priors_as_predict_does(emotk, starter, real_data):
    soundfile.write("a.wav", samples := ravdess(real_data, 1, 4)[0], RATE)
    emotk("score", "--class-priors", "equal", "starter", "a.wav", "scores.tsv")
    expected = starter.predict(samples, RATE, priors="equal").scores.values()
    np.testing.assert_allclose(*api.read_table("scores.tsv").values(), list(expected), atol=1e-3)


@pytest.mark.slow
def test_equal_priors_suit_a_balanced_corpus(starter, real_data):
    codes = dict(zip(CLASSES, (5, 3, 1, 4), strict=True))
    clips = [(c, ravdess(real_data, a, codes[c])[-1]) for c in CLASSES for a in range(1, 9)]
    right = [starter.predict(each, RATE, priors="equal").label == name for name, each in clips]
    assert np.mean(right) > 0.65
