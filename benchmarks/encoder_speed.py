"""Print the encoder's speed and memory, as in docs/encoder.md.

Usage: python benchmarks/encoder_speed.py DATA_FOLDER [BASELINE_BIN]

BASELINE_BIN is the bin folder of another installation to compare with, such as emotk 0.1 with
torch. Each job is a whole process on one core, with the weights and graphs already cached.
"""

import os
import shlex
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from harness import median, run

from emotk import api

RUNS = 3


def live_latency(samples: np.ndarray) -> float:
    """Seconds from a 5 s piece to its label, once the model is loaded."""
    model, times = api.load_model("starter"), []
    for _ in range(RUNS + 1):
        start = time.perf_counter()
        model.predict(samples[: 5 * 16000], 16000)
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def main(data: Path, baseline: Path | None) -> None:
    paths = sorted((data / "emodb/wav").glob("*.wav"))[::3]
    Path("all.scp").write_text("".join(f"{each.stem} {each}\n" for each in paths))
    Path("one.scp").write_text(f"one {paths[0]}\n")
    joined = np.concatenate([soundfile.read(each, dtype="float32")[0] for each in paths])
    soundfile.write("long.wav", joined[: 120 * 16000], 16000)
    Path("long.scp").write_text("a long.wav\nb long.wav\n")

    commands = {each: f"extract-feats --precision {each}" for each in ("int8", "float32")}
    if baseline:
        commands["baseline"] = shlex.quote(str(baseline / "extract-feats"))
    print(
        "| | A third of EmoDB, s | Times real time, past start-up | One clip, s | Peak, MB | 30 s windows on two cores, MB |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for name, command in commands.items():
        line = f"{command} --type encoder {{}}.scp {name}.h5"
        run(line.format("one"), 1)
        corpus, clip = (
            median([run(line.format(e), 1) for _ in range(RUNS)]) for e in ("all", "one")
        )
        print(
            f"| {name} | {corpus.seconds:.1f} | {len(joined) / 16000 / (corpus.seconds - clip.seconds):.0f} | "
            f"{clip.seconds:.2f} | {corpus.megabytes:.0f} | {run(line.format('long'), 2).megabytes:.0f} |",
            flush=True,
        )
    first = median([run(f"predict starter {shlex.quote(str(paths[0]))}", 2) for _ in range(RUNS)])
    print(f"\npredict starter, one clip: {first.seconds:.2f} s, {first.megabytes:.0f} MB")
    print(f"A 5 s piece, with the model loaded: {live_latency(joined):.3f} s")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    folders = [Path(each).resolve() for each in sys.argv[1:]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(folders[0], folders[1] if len(folders) > 1 else None)
