"""Small inputs that many tests need."""

import json
import subprocess
from pathlib import Path

import numpy as np
import soundfile

from emotk.corpora.demo.synthesiser import Manner, speak
from emotk.features.types import make_front_end
from emotk.steps.front_ends.extract_feats import parse_options
from emotk.tables.entry import Entry
from emotk.tables.io import read_table, write_table
from emotk.tables.lineage import Lineage, Timing

ROOT = Path(__file__).parent.parent
LINEAGE = Lineage(timing=Timing(0.01, 0.025)).then("extract-feats", {"frame-shift": 10.0})


def front_end_of(options):
    return make_front_end(*parse_options(options))


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_pairs(path, pairs):
    return write(path, "".join(f"{key} {value}\n" for key, value in dict(pairs).items()))


def entries(specifier):
    return {each.key: each for each in read_table(str(specifier))}


def values(specifier):
    return {key: each.values for key, each in entries(specifier).items()}


def assert_same(first, second, tolerance=0.0):
    first, second = (each if isinstance(each, dict) else values(each) for each in (first, second))
    assert first.keys() == second.keys()
    for key in first:
        assert first[key].shape == second[key].shape
        np.testing.assert_allclose(first[key], second[key], rtol=0, atol=tolerance, err_msg=key)


def result(path):
    return json.loads(Path(path).read_text())


def shell(line, **options):
    command = ["bash", "-o", "pipefail", "-c", line]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def voice(seed=0, rate=16000, pitch=1.0):
    """About a second of generated speech, on the 16-bit grid."""
    speech = speak(["we", "can", "meet"], Manner(pitch=pitch), rate, np.random.default_rng(seed))
    return (np.rint(speech.samples * 32768) / 32768).astype(np.float32)


def write_voices(folder="data", count=6, rate=16000):
    """A data directory of three speakers, whose classes are `high` and `low`."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    keys = [f"u{number}" for number in range(count)]
    for number, key in enumerate(keys):
        soundfile.write(f"{folder}/{key}.wav", voice(number, rate, 1 + number % 2), rate)
    write_pairs(f"{folder}/wav.scp", {key: f"{folder}/{key}.wav" for key in keys})
    write_pairs(f"{folder}/utt2spk", {key: f"s{at // 2 % 3}" for at, key in enumerate(keys)})
    write_pairs(f"{folder}/utt2label", {k: ["low", "high"][at % 2] for at, k in enumerate(keys)})
    return folder


def write_clouds(path="feats.h5", speakers=6, each=6, seed=0):
    """Frames of three classes that differ in their means. Speakers 0 to 3 train, the rest test."""
    random = np.random.default_rng(seed)
    rows, labels = [], {}
    for number in range(speakers * each):
        speaker, kind = divmod(number, each)
        frames = (
            random.normal(size=(random.integers(40, 80), 4)) + random.choice([-4, 4], (1, 4)) / 8
        )
        frames[:, kind % 3] += 2.5
        key = f"s{speaker}-u{kind}"
        rows.append(Entry(key, frames.astype(np.float32), f"s{speaker}", 100 + number))
        labels[key] = "abc"[kind % 3]
    write_table(path, LINEAGE, rows)
    write_pairs("train", {key: label for key, label in labels.items() if key < "s4"})
    write_pairs("test", {key: label for key, label in labels.items() if key >= "s4"})
    return rows


def train_clouds(emotk, gaussians=8):
    write_clouds()
    emotk("train-ubm", "--num-gauss", gaussians, "--keys", "train", "feats.h5", "ubm.h5")
    emotk("map-adapt", "ubm.h5", "feats.h5", "train", "model.h5")


class InMemory:
    """Frames for `em`, without a spool."""

    def __init__(self, frames):
        self.frames, self.count = frames.astype(np.float32), len(frames)

    def chunks(self):
        return iter(np.array_split(self.frames, 3))
