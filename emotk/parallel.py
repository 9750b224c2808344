"""Threads or processes that give the same results, in the same order, however many there are."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Set by run-jobs, Slurm and Grid Engine, and by users of OpenMP.
_ALLOCATIONS = ("EMOTK_NUM_THREADS", "SLURM_CPUS_PER_TASK", "NSLOTS", "OMP_NUM_THREADS")


def available_cores() -> int:
    """The cores that this process was given: its affinity, within the scheduler's allocation."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for name in _ALLOCATIONS:
        value = os.environ.get(name, "")
        if value.isdecimal() and int(value) > 0:
            return min(cores, int(value))
    return cores


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, *, forks: bool = False
) -> Generator[Result, None, None]:
    """Like `map`, reading only a few items ahead so that memory stays bounded.

    Threads suit work that is mostly long array operations. With `forks` it may go to processes.
    """
    if threads == 1:
        yield from map(work, items)
        return
    if forks and sys.platform == "linux":  # elsewhere, system libraries do not survive a fork
        from emotk.workers import forked_map

        yield from forked_map(work, items, threads)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def batches(
    items: Iterable[Item], size: Callable[[Item], float], min_size: float
) -> Iterator[list[Item]]:
    """Cut items into runs whose sizes add up to `min_size` or more; the last may be smaller."""
    batch: list[Item] = []
    total = 0.0
    for item in items:
        batch.append(item)
        total += size(item)
        if total >= min_size:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch


def progress(items: Iterable[Item], total: int | None = None, unit: str = "utt") -> Iterator[Item]:
    """Show a progress bar, but only to a terminal."""
    if not sys.stderr.isatty():
        return iter(items)
    from tqdm import tqdm

    return iter(tqdm(items, total=total, unit=unit, leave=False))
