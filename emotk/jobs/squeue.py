"""What Slurm's controller says about a job array. None of it needs an accounting database."""

import os
import re
import subprocess
from dataclasses import dataclass

_TIMEOUT_SECONDS = 60
_COLUMNS = "ArrayTaskID,State,exit_code,Reason:200"


class Unanswered(Exception):
    """The controller gave no answer this time."""


@dataclass(frozen=True)
class Task:
    state: str
    reason: str = ""
    signal: int = 0
    """The signal that ended it, or 0."""


def _ask(*words: str) -> str:
    # A user's SQUEUE_PARTITION, say, would hide our jobs.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("SQUEUE_")}
    try:
        done = subprocess.run(
            words,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unanswered(f"no answer in {_TIMEOUT_SECONDS} s") from None
    if done.returncode != 0:
        raise Unanswered(" ".join(done.stderr.split()))
    return done.stdout


def list_tasks(array: str, cluster: str) -> dict[int, Task]:
    """The tasks by index. Slurm forgets one a while after it ends: 5 minutes by default."""
    options = ["--noheader", "--array", "--all", "--states=all", f"--Format={_COLUMNS}"]
    if cluster:
        options.append(f"--clusters={cluster}")
    try:
        listing = _ask("squeue", f"--jobs={array}", *options)
    except Unanswered as error:
        if "Invalid job id" in str(error):
            return {}
        raise
    # The exit code is `status:signal` from Slurm 23.02, and before that the raw status of wait(2).
    rows = re.findall(r"^(\d+) +(\w+) +(-?\d+)(?::(\d+))?(.*)$", listing, re.MULTILINE)
    return {
        int(index): Task(state, reason.strip(), int(signal) if signal else int(code) & 0x7F)
        for index, state, code, signal, reason in rows
    }


def site_setting(name: str) -> int | None:
    """A number from the site's slurm.conf, if it can be learnt."""
    try:
        match = re.search(rf"^{name}\s*=\s*(\d+)", _ask("scontrol", "show", "config"), re.MULTILINE)
    except Unanswered:
        return None
    return int(match[1]) if match else None
