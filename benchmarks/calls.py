"""How well `predict --summary` ranks the calls that have an angry customer.

Usage: python benchmarks/calls.py [--model MODEL] [--labels N] [--music DIR] CORPUS.tsv NOISES WORK

It joins 50 two-channel telephone calls from a corpus's acted clips, so they are a stand-in for real
calls. A call begins with a ringing tone, may be put on hold, and has noise and crosstalk. The agent
is neutral. Every customer has a fifth of their turns in other emotions, and an angry one also has
a run of angry turns. The calls of each fold are then scored again, by the model after `adapt-model`
with N labelled clips of the other folds' speakers. It prints the area under the ROC curve (AUC).
"""

import argparse
import csv
import io
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal, stats
from sounds import RATE, melody, read, tone

CALLS, ANGRY_CALLS, PHONE_RATE = 50, 15, 8000
CROSSTALK_DB, SNR_DB = -25, (10, 30)
BAND = signal.butter(4, (300, 3400), "bandpass", fs=PHONE_RATE, output="sos")


@dataclass
class Material:
    clips: dict[str, dict[str, list[Path]]]
    """By speaker, then by label."""
    folds: dict[str, list[str]]
    noises: list[np.ndarray]
    music: list[np.ndarray]
    random: np.random.Generator

    def pick(self, items):
        return items[self.random.integers(len(items))]

    def turn(self, speaker: str, label: str) -> np.ndarray:
        """Telephones level their input, so loudness does not give the emotion away."""
        samples = read(self.pick(self.clips[speaker][label]))
        return samples * 0.03 / samples.std() * 10 ** (self.random.uniform(-3, 3) / 20)

    def excerpt(self, sound: np.ndarray, length: int) -> np.ndarray:
        return np.resize(np.roll(sound, self.random.integers(len(sound))), length) / sound.std()

    def with_noise(self, samples: np.ndarray) -> np.ndarray:
        level = 0.03 * 10 ** (-self.random.uniform(*SNR_DB) / 20)
        return samples + level * self.excerpt(self.pick(self.noises), len(samples))


def read_material(table: Path, noises: Path, music: Path | None) -> Material:
    clips, folds, random = {}, {}, np.random.default_rng(0)
    for row in csv.DictReader(table.open(), delimiter="\t"):
        if row["speaker"] not in clips:
            folds.setdefault(row["fold"], []).append(row["speaker"])
        label = {"angry": "anger", "happy": "happiness", "sad": "sadness"}.get(
            row["label"], row["label"]
        )
        clips.setdefault(row["speaker"], {}).setdefault(label, []).append(
            table.parent / row["path"]
        )
    tunes = [read(each) for each in sorted(music.iterdir())] if music else [melody(60, random)]
    return Material(clips, folds, [read(each) for each in sorted(noises.iterdir())], tunes, random)


def write_through_a_telephone(path: Path, samples: np.ndarray) -> None:
    narrow = signal.sosfilt(BAND, soxr.resample(samples, RATE, PHONE_RATE), axis=0)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, narrow.clip(-1, 1), PHONE_RATE, "ULAW")


def customer_labels(material: Material, customer: str, is_angry: bool) -> list[str]:
    random, others = material.random, sorted(material.clips[customer].keys() - {"anger", "neutral"})
    count = random.integers(4, 17)
    labels = [material.pick(others) if random.random() < 0.2 else "neutral" for _ in range(count)]
    if is_angry:
        run = max(1, round(count * random.uniform(0.2, 0.5)))
        first = random.integers(count - run + 1)
        labels[first : first + run] = ["anger"] * run
    return labels


def make_call(material: Material, speakers: list[str], is_angry: bool) -> np.ndarray:
    """The agent is on channel 0, and the customer on channel 1."""
    random = material.random
    agent, customer = random.choice(speakers, 2, replace=False)
    parts = [(0, 0.2 * tone([425], random.uniform(4, 10), 1, 3))]
    for label in customer_labels(material, customer, is_angry):
        parts += [(0, material.turn(agent, "neutral")), (1, material.turn(customer, label))]
        if random.random() < 0.08:
            parts.append((0, 0.02 * material.excerpt(material.pick(material.music), 12 * RATE)))
    pauses = (random.uniform(-0.2, 1.0, len(parts)) * RATE).astype(int)
    ends = RATE + np.cumsum([len(samples) for _, samples in parts] + pauses)
    call = np.zeros((ends[-1] + RATE, 2), np.float32)
    for (channel, samples), end in zip(parts, ends, strict=True):
        call[end - len(samples) : end, channel] += samples
    call = np.stack([material.with_noise(each) for each in call.T], axis=1)
    return call + 10 ** (CROSSTALK_DB / 20) * call[:, ::-1]


def write_labelled_clips(material: Material, speakers: list[str], count: int, folder: Path) -> Path:
    every = [
        (s, label, path)
        for s in speakers
        for label, own in material.clips[s].items()
        for path in own
    ]
    lines = ["path\tspeaker\tlabel"]
    for at in material.random.choice(len(every), count, replace=False):
        speaker, label, path = every[at]
        samples = read(path)
        write_through_a_telephone(
            folder / f"{at}.wav", material.with_noise(samples * 0.03 / samples.std())
        )
        lines.append(f"{at}.wav\t{speaker}\t{label}")
    (folder / "corpus.tsv").write_text("\n".join(lines) + "\n")
    return folder / "corpus.tsv"


def emotk(*arguments: object) -> str:
    command = [sys.executable, "-m", "emotk", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def summary(model: object, calls: Path, name: str) -> list[dict[str, str]]:
    table = calls.with_name(f"{name}.csv")
    emotk("predict", "--summary", table, "--output", calls.with_name(f"{name}.tsv"), model, calls)
    return list(csv.DictReader(io.StringIO(table.read_text())))


def report(name: str, records: list[dict[str, str]]) -> None:
    customers = [each for each in records if each["channel"] == "1"]
    is_angry = np.array([Path(each["recording"]).stem.endswith("angry") for each in customers])
    print(
        f"{name}: {len(customers)} of {CALLS} customers told apart, {is_angry.sum()} of them angry"
    )
    flagged = [each for each in records if "anger" in each.get("flagged", "")]
    found = sum(e in customers and Path(e["recording"]).stem.endswith("angry") for e in flagged)
    print(f"  flagged: {found} angry customers, and {len(flagged) - found} other talkers")
    for figure in ("score", "share", "peak"):
        values = np.array([float(each[f"anger_{figure}"] or 0) for each in customers])
        pairs = stats.mannwhitneyu(values[is_angry], values[~is_angry]).statistic
        seconds = np.array([float(each["speech_seconds"]) for each in customers])
        growth = stats.spearmanr(values[~is_angry], seconds[~is_angry]).statistic
        auc = pairs / is_angry.sum() / (~is_angry).sum()
        print(
            f"  anger_{figure}: AUC {auc:.3f}; rank correlation with length in calm calls {growth:+.2f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("corpus", "noises", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model", default="starter")
    parser.add_argument("--labels", type=int, default=100, help="0 leaves out the adaptation")
    parser.add_argument(
        "--music", type=Path, help="a folder of hold music; the default is a made-up tune"
    )
    options = parser.parse_args()
    material = read_material(options.corpus, options.noises, options.music)
    folds = sorted(material.folds)
    for number in range(CALLS):
        fold, is_angry = folds[number % len(folds)], number < ANGRY_CALLS
        path = options.work / fold / "calls" / f"{number:02}-{'angry' if is_angry else 'calm'}.wav"
        write_through_a_telephone(path, make_call(material, material.folds[fold], is_angry))
    before = [
        each
        for fold in folds
        for each in summary(options.model, options.work / fold / "calls", "before")
    ]
    report("As it is", before)
    if not options.labels:
        return
    after = []
    for fold in folds:
        others = [speaker for each in folds if each != fold for speaker in material.folds[each]]
        table = write_labelled_clips(
            material, others, options.labels, options.work / fold / "labelled"
        )
        emotk("adapt-model", options.model, table, options.work / fold / "adapted.h5")
        after += summary(options.work / fold / "adapted.h5", options.work / fold / "calls", "after")
    report(f"After {options.labels} labels", after)


if __name__ == "__main__":
    main()
