"""Time and peak memory of each command as the corpus grows, on one core.

Usage: python benchmarks/scale.py DATA_FOLDER [--work exp/scale] [--sizes 3h 30h 200k 1x3h]
3h and 30h repeat real clips under new keys. 200k is 200,000 segments of half a second, and 1x3h
one recording of three hours.
"""

import argparse
import os
from pathlib import Path

import soundfile
from harness import run, write_speech

COMMANDS = {
    "extract-feats, MFCC": "extract-feats data mfcc.scp",
    "extract-feats, pitch": "extract-feats --type pitch data pitch.h5",
    "train-ubm, one pass": "train-ubm --num-iters 1 mfcc.scp ubm.h5",
    "map-adapt": "map-adapt ubm.h5 mfcc.scp data/utt2label model.h5",
    "score": "score model.h5 mfcc.scp scores.tsv",
    "warp-feats, pitch": "warp-feats pitch.h5 warped.h5",
    "fuse, train and apply": "fuse --train data/utt2label scores.tsv fuser.h5; fuse --apply fuser.h5 scores.tsv fused.tsv",
    "evaluate": "evaluate --in-sample scores.tsv data/utt2label",
    "split-data, 2 shards": "split-data --shards 2 data shards",
}


def write_long_recording(data: Path, path: Path) -> None:
    write_speech(data, Path("clips"), 3)
    with soundfile.SoundFile(path, "w", 16000, 1) as joined:
        for line in Path("clips/wav.scp").read_text().splitlines():
            joined.write(soundfile.read(line.split(maxsplit=1)[1], dtype="int16")[0])


def write_corpus(data: Path, size: str) -> None:
    folder = Path(size, "data")
    if size in ("3h", "30h"):
        write_speech(data, folder, int(size[:-1]))
        return
    recording = Path("long.wav").resolve()
    if not recording.exists():
        write_long_recording(data, recording)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "wav.scp").write_text(f"long {recording}\n")
    spans = (
        [(n * 0.05, n * 0.05 + 0.5) for n in range(200_000)]
        if size == "200k"
        else [(0, -1), (0, 1)]
    )
    lists = {
        "segments": (f"long {start:.2f} {end:.2f}" for start, end in spans),
        "utt2spk": (f"s{n // 100}" for n in range(len(spans))),
        "utt2label": (f"c{n % 7}" for n in range(len(spans))),
    }
    for name, values in lists.items():
        (folder / name).write_text("".join(f"u{n:06d} {value}\n" for n, value in enumerate(values)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, default=Path("exp/scale"))
    parser.add_argument("--sizes", nargs="+", default=["3h", "30h", "200k", "1x3h"])
    options = parser.parse_args()
    data = options.data.resolve()
    options.work.mkdir(parents=True, exist_ok=True)
    os.chdir(options.work)
    for size in options.sizes:
        write_corpus(data, size)
    print(f"| Command | {' | '.join(options.sizes)} |\n|---|{'--:|' * len(options.sizes)}")
    for name, line in COMMANDS.items():
        costs = [run(f"cd {size}; {line}", 1) for size in options.sizes]
        print(
            f"| {name} |",
            *(f"{each.seconds:.1f} s, {each.megabytes:.0f} MB |" for each in costs),
            flush=True,
        )


if __name__ == "__main__":
    main()
