"""What the speed benchmarks share: their audio, and timing whole processes."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import soundfile

CORPORA = ("emodb/wav", "ravdess", "emospeech/audio")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def recordings(data: Path) -> list[Path]:
    found = [path for corpus in CORPORA for path in sorted((data / corpus).rglob("*.*"))]
    return [path for path in found if path.suffix in (".wav", ".flac")]


def write_speech(data: Path, folder: Path, hours: float, classes: int = 7) -> None:
    """A data directory of real speech as 16 kHz WAV files, repeated if there is too little."""
    if (folder / "wav.scp").exists():
        return
    (folder / "wav").mkdir(parents=True, exist_ok=True)
    seconds, lists = 0.0, {"utt2spk": [], "utt2label": [], "wav.scp": []}
    for number, source in enumerate(cycle(recordings(data))):
        if seconds >= 3600 * hours:
            break
        path, key = folder.resolve() / "wav" / f"{source.stem}.wav", f"u{number:06d}"
        if not path.exists():
            soundfile.write(path, *soundfile.read(source, dtype="int16"))
        seconds += soundfile.info(path).duration
        for name, value in zip(
            lists, (f"s{number // 100}", f"c{number % classes}", path), strict=True
        ):
            lists[name].append(f"{key} {value}\n")
    for name, lines in lists.items():
        (folder / name).write_text("".join(lines))


def run(line: str, cores: int, threads: int | None = None) -> Cost:
    """Run a shell line on the first `cores` cores. Memory is that of its largest process."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    environment["OMP_NUM_THREADS"] = str(threads or cores)
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with Path("last.log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            ["taskset", "-c", chosen, "bash", "-eo", "pipefail", "-c", line],
            env=environment,
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = status
    if status:
        sys.exit(f"failed: {line}\n{Path('last.log').read_text()[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024)


def median(costs: list[Cost]) -> Cost:
    return Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))
