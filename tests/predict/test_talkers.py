"""predict on calls: channels, turns, summaries, timelines, ratings and the Python interface."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import parselmouth
import pytest
import soundfile
from helpers import voice, write, write_pairs, write_voices
from parselmouth.praat import call as praat

from emotk import api, cli
from emotk.data.rttm import Turn, read_rttm
from emotk.models.calm import ranking_score
from emotk.predict.timeline import Row, Timeline

RATE = 16000
TURNS = [(1, 0, "low"), (3, 1, "high"), (5, 0, "low"), (9, 1, "high"), (14, 1, "low")]
"""The start, channel and class of each."""


def call(seconds=17):
    samples = np.random.default_rng(0).normal(0, 1e-4, (17 * RATE, 2))
    samples[11 * RATE : 13 * RATE, 0] += 0.05 * np.sin(np.arange(2 * RATE) / 6)
    for start, channel, label in TURNS:
        speech = voice(100 + start, pitch=2 if label == "high" else 1)
        samples[start * RATE :][: len(speech), channel] += speech
    return (samples + 0.05 * samples[:, ::-1])[: seconds * RATE].astype(np.float32)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, caller = tmp_path_factory.mktemp("models"), Path.cwd()
    os.chdir(folder)
    try:
        write_voices(count=18)
        write_pairs("data/utt2arousal", {f"u{n}": 1 + 4 * (n % 2) + n / 50 for n in range(18)})
        for line in (
            "extract-feats --num-threads 1 --type voice data voice.h5",
            "pool-feats voice.h5 vectors.h5",
            "train-linear --held-out-scores held.tsv vectors.h5 data/utt2label linear.h5",
            "fuse --train data/utt2label held.tsv fuser.h5",
            "pack-model linear.h5 fuser.h5 classes.h5",
            "train-linear --target arousal vectors.h5 data ratings.h5",
        ):
            cli.invoke(line.split()[0], line.split()[1:])
    finally:
        os.chdir(caller)
    return folder


@pytest.fixture
def predict(emotk, models):
    soundfile.write("call.wav", call(), RATE, "FLOAT")

    def run(*arguments, model="classes.h5"):
        text = emotk("predict", "--num-threads=1", models / model, *arguments).out
        return list(csv.DictReader(text.splitlines(), delimiter="\t"))

    return run


def turns_of(rows):
    return [(round(float(row["start"])), int(row["channel"]), row["label"]) for row in rows]


@pytest.mark.slow
def test_each_side_of_a_call_is_labelled_once(predict):
    rows = predict("call.wav")
    assert turns_of(rows) == TURNS
    assert list(rows[0])[4:] == ["high", "low", "note", "channel", "speaker", "recording"]
    assert {row["channel"] for row in predict("--split-channels=never", "call.wav")} == {""}
    soundfile.write("short.wav", call(8), RATE)
    assert turns_of(predict("short.wav")) == TURNS[:2]


@pytest.mark.slow
def test_dual_mono_is_mixed(predict):
    soundfile.write("mono.wav", call().mean(axis=1), RATE)
    soundfile.write("dual.wav", call().mean(axis=1, keepdims=True).repeat(2, axis=1), RATE)
    mono = predict("mono.wav")
    assert [r | {"file": "mono.wav", "recording": "mono.wav"} for r in predict("dual.wav")] == mono
    assert len(mono) == len(TURNS)
    both = predict("dual.wav", "call.wav")
    assert [row["channel"] for row in both] == [""] * 5 + [str(each) for _, each, _ in TURNS]


@pytest.mark.slow
def test_smoothing_keeps_to_a_talker(predict):
    plain, mixed = predict("call.wav"), predict("--smooth=1", "call.wav")
    own = [float(plain[at]["low"]) for at in (0, 2)]
    assert float(mixed[0]["low"]) == pytest.approx(np.mean(own), abs=1e-3)


def test_turns_carry_their_recording_time_and_speaker(emotk, predict, models):
    names = ["agent", "=customer"]
    lines = [f"SPEAKER call {c + 1} {s} 1.2 <NA> <NA> {names[c]} <NA> <NA>" for s, c, _ in TURNS]
    rows = predict("--rttm", write("turns.rttm", "\n".join(lines[::-1])), "call.wav")
    assert turns_of(rows) == TURNS
    assert [(row["speaker"], row["end"]) for row in rows[:2]] == [
        ("agent", "2.20"),
        ("'=customer", "4.20"),
    ]
    write("data/wav.scp", "monday call.wav")
    write_pairs("data/segments", {f"{c}-{s}": f"monday {s} {s + 1.2} {c}" for s, c, _ in TURNS})
    write_pairs("data/utt2spk", {f"{c}-{s}": names[c] for s, c, _ in TURNS})
    keys = [{"file": f"{c}-{s}", "recording": "monday"} for s, c, _ in TURNS]
    assert predict("data") == [row | key for row, key in zip(rows, keys, strict=True)]
    other = write("other.rttm", lines[0].replace("call", "meeting"))
    assert "none of call.wav" in emotk.fails(
        "predict", "--rttm", other, models / "classes.h5", "call.wav"
    )


def test_rttm_as_diarisers_write_it(tmp_path):
    text = (
        "\ufeff;; a comment\r\nSPKR-INFO a 1 <NA> <NA> <NA> unknown x <NA>\r\n\r\n"
        "SPEAKER my call 2 1 1.500   2.000 <NA> <NA> SPEAKER_00 <NA> <NA>\r\n"
        "SPEAKER\ta\t0\t4\t1\t<NA>\t<NA>\t7\t0.9\r\n"
        "SPEAKER a 1 2 1 <NA> <NA> Mary Ann <NA> <NA> \n" * 2
    )
    assert read_rttm(write(tmp_path / "a.rttm", text)) == {
        "my call 2": [Turn(1.5, 3.5, "SPEAKER_00", 1)],
        "a": [Turn(2, 3, "Mary Ann", 1), Turn(4, 5, "7", 0)],
    }
    for times in ("1,5 2", "-1 2", "1 nan", "1"):
        with pytest.raises(api.EmotkError, match="line 1"):
            read_rttm(write(tmp_path / "a.rttm", f"SPEAKER a 1 {times} <NA> <NA> x <NA> <NA>"))


@pytest.mark.slow
def test_the_summary_has_a_line_for_each_recording_and_talker(emotk, predict, models):
    soundfile.write("tone.wav", 0.1 * np.sin(np.arange(RATE) / 6), RATE)
    for name in ("s.csv", "s.csv", "s.jsonl"):
        rows = predict("--summary", name, "call.wav", "tone.wav")
    agent, customer, tone = csv.DictReader(Path("s.csv").read_text().splitlines())
    own = [row for row in rows if row["channel"] == "1"]
    seconds = [float(row["end"]) - float(row["start"]) for row in own]
    peak = max(own, key=lambda row: float(row["high"]))
    wanted = {
        "speech_seconds": sum(seconds),
        "high_share": sum(seconds[:2]) / sum(seconds),
        "high_peak": float(peak["high"]),
        "high_peak_time": float(peak["start"]),
    }
    assert {name: float(customer[name]) for name in wanted} == pytest.approx(wanted, abs=0.02)
    assert float(agent["high_score"]) < 0.5 < float(customer["high_score"])
    assert list(tone.values())[:5] == ["tone.wav", "", "", "0.0", ""]
    records = [json.loads(line) for line in Path("s.jsonl").read_text().splitlines()]
    assert (records[1]["high_score"], records[2]["low_peak"]) == (
        float(customer["high_score"]),
        None,
    )
    assert ".csv" in emotk.fails("predict", "--summary=s.xlsx", models / "classes.h5", "call.wav")


def test_the_ranking_score_does_not_grow_with_length():
    probabilities, seconds = np.array([0.1, 0.9, 0.5]), np.array([5.0, 1.0, 2.0])
    assert ranking_score(probabilities, seconds) == pytest.approx(0.7)
    assert ranking_score(np.tile(probabilities, 9), np.tile(seconds, 9)) == pytest.approx(0.7)


@pytest.mark.slow
def test_timelines_have_a_tier_a_talker_and_channels_keep_their_own_files(predict):
    predict("--timelines=out", "call.wav")
    grid = parselmouth.read("out/call.TextGrid")
    assert praat(grid, "Get tier name", 2) == "emotion of channel 1"
    assert [praat(grid, "Get label of interval", tier, 2) for tier in (1, 2)] == ["low", "high"]
    predict("--timelines=out", "--channel=1", "call.wav")
    assert sorted(each.name for each in Path("out").glob("*.png")) == [
        "call-channel1.png",
        "call.png",
    ]


def test_the_picture_names_its_lanes_and_marks_doubt():
    from emotk.predict.timeline_picture import draw_timeline

    place = {"file": "a", "recording": "a", "start": 1, "end": 3, "speech_seconds": 2}
    rows = [
        Row("anger", {"anger": 0.4, "b": 0.3, "c": 0.3}, speaker="Ann", **place),
        Row("no-speech", {}, channel=1, **place),
    ]
    figure = draw_timeline(Timeline("a.wav", 20, rows), ["anger", "b", "c"], False)
    titles = [axes.get_title("left") for axes in figure.axes[::2]]
    assert titles == ["Ann: 2 s of speech", "channel 1: 0 s of speech"]
    assert figure.legends[0].get_texts()[-1].get_text() == "no class reaches 0.5"


@pytest.mark.slow
def test_a_model_of_ratings_has_a_column_for_each_target(predict):
    rows = predict("--summary=s.tsv", "--timelines=out", "call.wav", model="ratings.h5")
    assert {row["label"] for row in rows} == {"speech"}
    assert [float(row["arousal"]) > 3 for row in rows] == [each == "high" for *_, each in TURNS]
    agent, customer = csv.DictReader(Path("s.tsv").read_text().splitlines(), delimiter="\t")
    assert float(agent["arousal_mean"]) < 3 < float(customer["arousal_mean"])
    assert round(float(customer["arousal_low_time"])) == 14
    text = praat(parselmouth.read("out/call.TextGrid"), "Get label of interval", 1, 2)
    assert text == f"arousal {float(rows[0]['arousal']):.2f}"


@pytest.mark.slow
def test_python_gives_the_commands_rows_from_paths_samples_and_streams(predict, models):
    model, samples = api.load_model(models / "classes.h5"), call()
    wanted = predict("--class-priors=low=9,high=1", "call.wav")
    priors = {"low": 9, "high": 1}
    blocks = np.array_split(np.concatenate([np.zeros((5 * RATE, 2), "f4"), samples]), 500)
    for rows in (
        model.timeline(Path("call.wav"), priors=priors),
        model.timeline(samples, RATE, priors=priors),
    ):
        assert [f"{row.scores['low']:.4f}" for row in rows] == [row["low"] for row in wanted]
    assert [each["channel"] for each in model.summary(rows)] == [0, 1]
    live = [(round(row.start) - 5, row.channel, row.label) for row in model.stream(blocks, RATE)]
    assert live == TURNS
    stereo = samples[:, :1].repeat(2, axis=1)[: 3 * RATE]
    assert [row.channel for row in model.stream([stereo], RATE)] == [None]
    assert "different talkers" in model.predict(call(5), RATE).note
    assert model.predict(samples[3 * RATE : 4 * RATE], RATE, channel=1).label == "high"


def test_python_refuses_bad_input(models):
    model, samples = api.load_model(models / "classes.h5"), voice()
    damaged = np.append(samples, np.nan)
    for attempt in (
        lambda: model.predict(damaged, RATE),
        lambda: model.timeline(damaged, RATE),
        lambda: list(model.stream([samples, damaged], RATE)),
        lambda: api.extract_features(damaged, RATE),
        lambda: model.predict(samples, 0),
        lambda: model.predict(samples, RATE, channel=1),
        lambda: model.predict(samples, RATE, priors={"low": 1}),
        lambda: model.timeline(samples),
        lambda: model.timeline(samples, RATE, pause=1),
        lambda: model.timeline("missing.wav"),
    ):
        with pytest.raises(api.EmotkError):
            attempt()
