"""Time whole recipes against another checkout's, and measure their experiment folders.

Usage: python benchmarks/recipes.py DATA BASELINE [--runs N] [--only NAME...]

DATA holds emodb/. BASELINE is a checkout of the first release, with its .venv. The two sides take
turns, each in a fresh folder, after a run that fills the kernels' cache. The paper recipes run on
their demonstration corpora, which are generated beforehand.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A name, the recipe, and the options that only this checkout gets.
CASES = [
    ("custom-plain", "custom", ["--augment", "0"]),
    ("custom", "custom", []),
    ("isl", "isl", []),
    ("vp", "vp", []),
    ("ldc", "ldc", []),
]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(line: list[str], commands: Path, exp: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and megabytes."""
    shutil.rmtree(exp, ignore_errors=True)
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    environment["PATH"] = f"{commands}{os.pathsep}{environment['PATH']}"
    wall, cpu = time.perf_counter(), cpu_seconds()
    done = subprocess.run([*line, "--exp", exp], env=environment, capture_output=True, text=True)
    wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
    if done.returncode:
        sys.exit(done.stderr)
    return wall, cpu, sum(each.lstat().st_size for each in exp.rglob("*")) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--warm-up", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--only", nargs="+", choices=[name for name, *_ in CASES])
    parser.add_argument("--work", type=Path, default=Path("exp/recipes"))
    given = parser.parse_args()
    ours, baseline, work = Path(sys.executable).parent, given.baseline.resolve(), given.work
    print(
        "| Recipe | Wall, s | Speed | CPU, s | Speed by CPU | Disk, MB |\n|---|--:|--:|--:|--:|--:|"
    )
    for name, recipe, options in CASES:
        if given.only and name not in given.only:
            continue
        corpus = given.data / "emodb" if recipe == "custom" else work / f"demo-{recipe}"
        if not corpus.exists():
            subprocess.run([ours / "make-demo", recipe, corpus], check=True, capture_output=True)
        script, source = f"recipes/{recipe}/run.sh", ["--corpus", str(corpus)]
        sides = {
            "old": ([str(baseline / script), *source], baseline / ".venv/bin"),
            "new": ([str(ROOT / script), *source, *options], ours),
        }
        runs = [
            [measure(*side, work / f"{name}-{label}") for label, side in sides.items()]
            for _ in range(given.runs + given.warm_up)
        ][given.warm_up :]
        old, new = (
            [statistics.median(run[side][at] for run in runs) for at in range(3)] for side in (0, 1)
        )
        print(
            f"| {name} | {old[0]:.1f} to {new[0]:.1f} | {old[0] / new[0]:.2f}x "
            f"| {old[1]:.1f} to {new[1]:.1f} | {old[1] / new[1]:.2f}x "
            f"| {old[2]:.0f} to {new[2]:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
