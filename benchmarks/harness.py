"""Timing whole processes."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

PEERS = f"python '{Path(__file__).resolve().with_name('peers.py')}'"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    cpu_seconds: float = 0.0
    """User and system time, which other work on the machine disturbs less."""


def run(line: str, cores: int, threads: int | None = None) -> Cost:
    """Run a shell line on the first `cores` cores. Memory is that of its largest process."""
    environment = {
        k: v for k, v in os.environ.items() if not k.startswith(("OPENBLAS_", "PYTHONDONTWRITE"))
    }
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
    return Cost(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def median(costs: list[Cost]) -> Cost:
    return Cost(
        statistics.median(c.seconds for c in costs),
        max(c.megabytes for c in costs),
        statistics.median(c.cpu_seconds for c in costs),
    )
