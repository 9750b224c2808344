"""Frame accuracy of align-phones against TIMIT's labels. Usage: phone_accuracy.py DATA_FOLDER

DATA_FOLDER holds timit, with a corpus.tsv and a .phn beside each recording. The constants of
align-phones were chosen on every third speaker in sorted order; the others are held out.
"""

import argparse
import csv
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

RATE, HOP = 16000, 160
# Written apart from emotk's own map, so that a fault there would show here.
STOPS = ("b", "d", "g", "p", "t", "k")
FOLDS = {"ao": "aa", "ax": "ah", "ax-h": "ah", "axr": "er", "ix": "ih", "ux": "uw", "el": "l"}
FOLDS |= {"em": "m", "en": "n", "nx": "n", "eng": "ng", "hv": "hh"}
FOLDS |= dict.fromkeys((*STOPS, "dx", "jh", "ch", "s", "sh", "z", "zh", "f", "th", "v", "dh"), "fr")
FOLDS |= dict.fromkeys(("h#", "pau", "epi", "q"), "")
CLOSURES = [f"{stop}cl" for stop in STOPS]
FOLDS |= dict.fromkeys(CLOSURES, "fr")


def with_noise(samples):
    noise = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=len(samples)))
    return samples + noise * samples.std() / noise.std() * 10 ** (-15 / 20)


CONDITIONS = {
    "clean": lambda samples: (samples, RATE),
    "8 kHz": lambda samples: (soxr.resample(samples, RATE, 8000), 8000),
    "15 dB noise": lambda samples: (with_noise(samples), RATE),
}


def frame_labels(spans, frames):
    """The label at the middle of each 10 ms frame, from spans counted in samples."""
    middles = np.arange(frames) * HOP + HOP // 2
    labels = np.full(frames, "", dtype=object)
    for start, end, label in spans:
        labels[(middles >= int(start)) & (middles < int(end))] = label
    return labels


def align(folder, *options):
    """Run the command; give its spans by key, and the CPU seconds that it took."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "emotk", "align-phones", "--num-threads=1", *options]
    ctm = subprocess.run([*command, folder, "-"], stdout=subprocess.PIPE, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    spans = {}
    for key, _, start, length, phone in map(str.split, ctm.stdout.splitlines()):
        first = round(float(start) * RATE)
        spans.setdefault(key, []).append((first, first + round(float(length) * RATE), phone))
    return spans, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def accuracies(rows, spans):
    """Percent right of speech frames, of those outside closures, and of all frames."""
    symbols = np.concatenate([row["truth"] for row in rows])
    truth = np.array([FOLDS.get(symbol, symbol) for symbol in symbols])
    found = [frame_labels(spans.get(row["key"], []), len(row["truth"])) for row in rows]
    right = np.concatenate(found) == truth
    speech = truth != ""
    parts = (right[speech], right[speech & ~np.isin(symbols, CLOSURES)], right)
    return [f"{100 * part.mean():.1f}" for part in parts]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--condition", choices=CONDITIONS, action="append")
    arguments = parser.parse_args()
    timit = arguments.data / "timit"
    with (timit / "corpus.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    for row in rows:
        path = timit / row["path"]
        row["key"], row["samples"] = f"{row['speaker']}-{path.stem}", soundfile.read(path)[0]
        spans = map(str.split, path.with_suffix(".phn").read_text().splitlines())
        row["truth"] = frame_labels(spans, len(row["samples"]) // HOP)
    tuning = sorted({row["speaker"] for row in rows})[::3]
    parts = {
        "tuning": [row for row in rows if row["speaker"] in tuning],
        "held out": [row for row in rows if row["speaker"] not in tuning],
        "all": rows,
    }
    seconds = sum(len(row["samples"]) for row in rows) / RATE
    print({name: len(part) for name, part in parts.items()}, f"utterances, {seconds:.0f} s")
    print("audio\tmode\tspeakers\tspeech\tno closures\tall frames\tCPU s")
    for condition in arguments.condition or CONDITIONS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for row in rows:
                audio = CONDITIONS[condition](row["samples"])
                soundfile.write(folder / f"{row['key']}.wav", *audio, subtype="FLOAT")
            entries = (f"{row['key']} {folder / row['key']}.wav\n" for row in rows)
            (folder / "wav.scp").write_text("".join(entries))
            (folder / "text").write_text("".join(f"{row['key']} {row['text']}\n" for row in rows))
            for mode, options in (("forced", []), ("free", ["--ignore-text"])):
                spans, cpu = align(folder, *options)
                for part, chosen in parts.items():
                    print(condition, mode, part, *accuracies(chosen, spans), f"{cpu:.1f}", sep="\t")


if __name__ == "__main__":
    main()
