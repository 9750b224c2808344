"""The single commands, score on audio, predict and Python give the same scores."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import assert_same, values, voice, write_pairs, write_voices
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from emotk import api

RATES = [8000, 16000, 22050, 44100, 48000]


def run(emotk, line):
    name, *arguments = shlex.split(line)
    return emotk(name, *arguments)


def features(emotk, rate, data, folder):
    """Two front ends that want different rates, the first of them in one pass with a third."""
    mfcc = f"--sample-rate {rate} --max-pause 0.3 --num-ceps 4 --delta-order 0"
    run(
        emotk, f"extract-feats --num-threads 1 {mfcc} --also '--type f0' f0.h5 {data} {folder}/m.h5"
    )
    run(emotk, f"extract-feats --num-threads 1 --type voice {data} voice.h5")
    run(emotk, f"pool-feats --num-threads 1 voice.h5 {folder}/v.h5")
    return f"{folder}/m.h5 {folder}/v.h5"


def model_at(emotk, rate):
    folder = f"model{rate}"
    if not Path(folder).exists():
        tables = features(emotk, rate, write_voices("train"), folder)
        run(emotk, f"train-ubm --num-gauss 2 {folder}/m.h5 ubm.h5")
        run(emotk, f"train-linear --ubm ubm.h5 {tables} train/utt2label {folder}/model.h5")
    return f"{folder}/model.h5"


@pytest.mark.slow
@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    file_rate=st.sampled_from(RATES),
    model_rate=st.sampled_from(RATES[:3]),
    channels=st.integers(1, 2),
    seed=st.integers(0, 1000),
)
@example(file_rate=48000, model_rate=16000, channels=1, seed=0)
@example(file_rate=8000, model_rate=22050, channels=2, seed=1)
def test_every_caller_gets_the_same_scores(emotk, file_rate, model_rate, channels, seed):
    model = model_at(emotk, model_rate)
    for folder in ("clean", "all", "test"):
        shutil.rmtree(folder, ignore_errors=True)
    samples = np.outer(voice(seed, file_rate), [1, 0.5][:channels])
    write_pairs("clean/wav.scp", {"u": "clean/u.wav"}), write_pairs("clean/utt2spk", {"u": "s"})
    soundfile.write("clean/u.wav", samples, file_rate, "FLOAT")
    run(emotk, f"augment-data --copies 3 --seed {seed} clean all")

    run(emotk, f"score {model} {features(emotk, model_rate, 'all', 'test')} commands.tsv")
    expected = values("commands.tsv")
    assert len({tuple(each) for each in expected.values()}) == 4
    run(emotk, f"score --num-threads 1 {model} all audio.tsv")
    assert_same("audio.tsv", expected, 1e-5)

    printed = run(emotk, f"predict --num-threads 1 --format jsonl {model} all").out
    predictor = api.load_model(model)
    for rows in (map(json.loads, printed.splitlines()), map(vars, predictor.timeline("all"))):
        found = {row["file"]: np.array(list(row["scores"].values())) for row in rows}
        assert_same(found, expected, 1e-5)
    alone = predictor.predict(samples, file_rate).scores
    np.testing.assert_allclose(list(alone.values()), expected["u"], atol=1e-5)
    voiced = api.extract_features(samples, file_rate, "voice")
    np.testing.assert_array_equal(voiced, values("voice.h5")["u"])
