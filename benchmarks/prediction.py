"""How predict behaves on real speakers whom the model has not heard.

Usage: python benchmarks/prediction.py EXP FOLD...
EXP is a finished run of a classic recipe. The fold's model is packed, and meets the fold's test set.
"""

import csv
import io
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

from emotk.api import load_model
from emotk.data.directory import read_data_dir

RATE = 16000


def as_mp3(samples: np.ndarray) -> np.ndarray:
    coded = io.BytesIO()
    soundfile.write(coded, samples, RATE, format="MP3")
    coded.seek(0)
    return soundfile.read(coded, dtype="float32")[0]


def on_16_bits(samples: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(samples * 32768, -32768, 32767)).astype(np.int16)


def hiss(seconds: float) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 1e-4, int(seconds * RATE)).astype(np.float32)


CHANGES = {
    "12 dB quieter, 16 bits": lambda x: on_16_bits(x / 4),
    "12 dB louder, float": lambda x: x * 4,
    "MP3": as_mp3,
    "1 s of zeros before": lambda x: np.concatenate([np.zeros(RATE, "f4"), x]),
    "1 s of faint hiss before": lambda x: np.concatenate([hiss(1), x]),
    "4 s of faint hiss inside": lambda x: np.insert(x, len(x) // 2, hiss(4)),
    "through 8 kHz": lambda x: soxr.resample(soxr.resample(x, RATE, 8000), 8000, RATE),
}


def emotk(*arguments: object) -> str:
    command = [sys.executable, "-m", "emotk", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def timeline_accuracy(
    model: Path, clips: list[np.ndarray], labels: list[str], gap: np.ndarray
) -> float:
    """Each utterance takes the label that covers most of it."""
    recording = model.with_name("long.wav")
    soundfile.write(
        recording, np.concatenate([part for clip in clips for part in (gap, clip)]), RATE
    )
    rows = list(csv.DictReader(emotk("predict", model, recording).splitlines(), delimiter="\t"))
    ends, right = np.cumsum([len(gap) + len(clip) for clip in clips]) / RATE, 0
    for end, clip, label in zip(ends, clips, labels, strict=True):
        cover: dict[str, float] = {"": 1e-9}
        for row in (each for each in rows if each["label"] != "no-speech"):
            overlap = min(end, float(row["end"])) - max(end - len(clip) / RATE, float(row["start"]))
            cover[row["label"]] = cover.get(row["label"], 0) + max(overlap, 0)
        right += max(cover, key=cover.get) == label
    return right / len(clips)


def main(exp: Path, folds: list[str], model: Path) -> None:
    totals: dict[str, list[float]] = {}
    for fold in (exp / "folds" / each for each in folds):
        emotk("pack-model", fold / "classic/model.h5", fold / "fused/fuser.h5", model)
        data, predictor = read_data_dir(fold / "test"), load_model(model)
        clips = [soundfile.read(each.audio, dtype="float32")[0] for each in data.utterances]
        labels = [data.columns["label"][each.key] for each in data.utterances]
        plain = [predictor.predict(clip, RATE) for clip in clips]
        found = {
            "one by one: right": [p.label == label for p, label in zip(plain, labels, strict=True)]
        }
        for name, gap in {"0.6 s of hiss": hiss(0.6), "1 s of zeros": np.zeros(RATE, "f4")}.items():
            found[f"timeline, gaps of {name}: right"] = [
                timeline_accuracy(model, clips, labels, gap)
            ] * len(clips)
        found["unchanged: flagged"] = [bool(each.note) for each in plain]
        for name, change in CHANGES.items():
            changed = [predictor.predict(change(clip), RATE) for clip in clips]
            found[f"{name}: another label"] = [
                a.label != b.label for a, b in zip(plain, changed, strict=True)
            ]
            found[f"{name}: flagged"] = [bool(each.note) for each in changed]
        for name, outcomes in found.items():
            totals.setdefault(name, []).extend(outcomes)
    for name, outcomes in totals.items():
        print(f"{name}: {100 * np.mean(outcomes):.1f}% of {len(outcomes)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        main(Path(sys.argv[1]), sys.argv[2:], Path(work, "model.h5"))
