"""Run jobs on this machine, sharing its cores among them."""

import os
import signal
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

from emotk.jobs.batch import Batch, Resources, describe_status
from emotk.jobs.guard import Guard
from emotk.parallel import available_cores

# How long a stopped job has to remove its partial output before it is killed.
_GRACE_SECONDS = 3

# The job's shell leads a session. Most of its descendants are in its process group, but a program
# such as `timeout` starts another, which /proc shows on Linux. Bash's own notice of a killed
# command would only repeat our report.
_WATCHER = r"""
{
  trap '' TERM
  read -r && exit
  for file in /proc/[0-9]*/stat; do
    read -r line <"$file" || continue
    set -- ${line##*) }
    if [ "$4" = $$ ] && [ "$3" != $$ ]; then kill -KILL -- "-$3"; fi
  done
  kill -KILL 0
} <&0 >/dev/null 2>&1 &
exec </dev/null 2>/dev/null
"""


def share_cores(cores: int, jobs: int, resources: Resources) -> tuple[int, int]:
    """How many jobs run at once, and with how many threads each."""
    at_once = min(jobs, resources.most_at_once or jobs, max(1, cores // (resources.threads or 1)))
    return at_once, min(resources.threads or cores, cores // at_once)


def run(batch: Batch, resources: Resources) -> dict[int, str]:
    """Run every job, and give the cause of each failure by job number."""
    at_once, threads = share_cores(available_cores(), len(batch.numbers), resources)
    script = f'{_WATCHER}{batch.script()}exit "$status"'
    waiting = deque(batch.numbers)
    running: dict[Future[int], tuple[int, Guard]] = {}
    causes: dict[int, str] = {}
    waiters = ThreadPoolExecutor(at_once)
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                number = waiting.popleft()
                guard = Guard(f"number={number} threads={threads}\n{script}")
                running[waiters.submit(guard.shell.wait)] = number, guard
            for ended in wait(running, return_when=FIRST_COMPLETED).done:
                number, guard = running.pop(ended)
                guard.close(clean_up=ended.result() != 0)
                if ended.result() != 0:
                    causes[number] = describe_status(ended.result())
    finally:
        _stop(running)
        waiters.shutdown(wait=False)
    return causes


def _stop(running: dict[Future[int], tuple[int, Guard]]) -> None:
    try:
        for _, guard in running.values():
            with suppress(ProcessLookupError):
                os.killpg(guard.shell.pid, signal.SIGTERM)
        wait(running, timeout=_GRACE_SECONDS)
    finally:
        for _, guard in running.values():
            guard.close(clean_up=True)
