"""Recall, false matches and time of the search for near copies. Usage: near_copies.py DATA_FOLDER

DATA_FOLDER holds emodb, ravdess, emospeech and nemo, each with a corpus.tsv. All four are searched
as one corpus, with changed copies of some clips among them. With --hours, the corpus is filled up
with its own clips at other speeds, which stand in for more recordings.
"""

import argparse
import csv
import io
import time
import tracemalloc
from collections import Counter
from itertools import count
from pathlib import Path

import numpy as np
import soundfile
import soxr

from emotk.features import audio_hash
from emotk.splits.near_copies import find_matches

RATE = 16000
CORPORA = ("emodb", "ravdess", "emospeech", "nemo")


def stored(samples, rate=RATE, **form):
    """The samples after a trip through a file: 16-bit WAV unless `form` says otherwise."""
    file = io.BytesIO()
    soundfile.write(file, samples, rate, **(form or {"format": "WAV"}))
    file.seek(0)
    return soundfile.read(file, dtype="float32")


def mp3(samples):
    return stored(samples, format="MP3", compression_level=0.85, bitrate_mode="CONSTANT")


def resampled(samples, rate):
    return stored(soxr.resample(samples, RATE, rate), rate)


def trimmed(samples, random):
    start, end = random.integers(RATE // 100, RATE // 5, 2)
    return samples[start:-end]


def padded(samples, random):
    return np.pad(samples, random.integers(RATE, size=2))


def everything(samples, random):
    narrow, rate = resampled(padded(trimmed(samples, random), random) * 0.708, 8000)
    return mp3(soxr.resample(narrow, rate, RATE))


CHANGES = {
    "MP3 at 32 kb/s": lambda samples, _: mp3(samples),
    "Resampled to 8 kHz": lambda samples, _: resampled(samples, 8000),
    "Resampled to 44.1 kHz": lambda samples, _: resampled(samples, 44100),
    "3 dB quieter": lambda samples, _: stored(samples * 0.708),
    "Each end trimmed by 10 to 200 ms": lambda samples, random: stored(trimmed(samples, random)),
    "Each end padded by up to 1 s": lambda samples, random: stored(padded(samples, random)),
    "Trimmed, padded, quieter, 8 kHz and MP3": everything,
}


def hashed(samples, rate):
    return audio_hash.audio_hash([soxr.resample(samples, rate, audio_hash.RATE)])


def clips_of(folder):
    with (folder / "corpus.tsv").open(encoding="utf-8") as file:
        paths = [folder / row["path"] for row in csv.DictReader(file, delimiter="\t")]
    return {path: soundfile.read(path, dtype="float32")[0] for path in paths}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--copies", type=int, default=100, help="for each corpus and change")
    parser.add_argument("--hours", type=float, default=0, help="fill the corpus up to this size")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    random = np.random.default_rng(options.seed)
    corpora = {name: clips_of(options.data / name) for name in CORPORA}
    clips = {path: samples for each in corpora.values() for path, samples in each.items()}
    hours = sum(map(len, clips.values())) / RATE / 3600

    start = time.process_time()
    hashes = {(path, None): hashed(samples, RATE) for path, samples in clips.items()}
    print(f"Hashing {hours:.1f} hours took {time.process_time() - start:.1f} s of CPU.")
    for corpus in corpora.values():
        paths = [path for path, samples in corpus.items() if samples.any()]
        for change, make in CHANGES.items():
            for at in random.choice(len(paths), options.copies, replace=False):
                hashes[paths[at], change] = hashed(*make(clips[paths[at]], random))
    total = hours
    for step in count(1):
        if total >= options.hours:
            break
        speed = 1.08 ** ((step + 1) // 2 * (-1) ** step)
        hashes |= {(path, speed): hashed(each, RATE * speed) for path, each in clips.items()}
        total += hours / speed

    names, listed = list(hashes), list(hashes.values())
    start = time.process_time()
    pairs = [(names[each.first], names[each.second]) for each in find_matches(listed)]
    seconds = time.process_time() - start
    tracemalloc.start()
    find_matches(listed)
    megabytes = tracemalloc.get_traced_memory()[1] / 2**20
    print(
        f"Searching {total:.1f} hours and the copies took {seconds:.1f} s and {megabytes:.0f} MB."
    )

    found = Counter(
        (change, name)
        for (path, original), (other, change) in pairs
        for name in CORPORA
        if path == other and original is None and path in corpora[name]
    )
    print("\n| Copies found, % |", " | ".join(CORPORA), "|\n|---|" + "---:|" * len(CORPORA))
    for change in CHANGES:
        shares = (f"{100 * found[change, name] / options.copies:.0f}" for name in CORPORA)
        print(f"| {change} |", " | ".join(shares), "|")
    false = [(a, b) for a, b in pairs if not np.array_equal(clips[a[0]], clips[b[0]])]
    print(f"\nFalse matches among {len(names):,} clips: {len(false)}")
    for (path, change), (other, other_change) in false:
        print(" ", path.name, change or "", "and", other.name, other_change or "")


if __name__ == "__main__":
    main()
