import os
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import click

from emotk import cli
from emotk.cli._command import command, flag
from emotk.errors import EmotkError
from emotk.jobs.split_em import has_large_features, split_submission
from emotk.jobs.step_lists import Submission, read_queue, write_script


def _stop_when_orphaned(parent: int) -> None:
    """Jobs must not outlive a recipe that was killed, or they would meet those of the next run."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


def _call(words: Sequence[str]) -> int:
    if words[0] == "run-jobs":
        return cli.run(words[0], words[1:])
    with subprocess.Popen(words) as runner:
        try:
            return runner.wait()
        finally:
            runner.terminate()


def _submit(submission: Submission, runner: Sequence[str], most: int) -> None:
    name, count = submission.name, min(most, len(submission.jobs))
    for old in (*Path("jobs").glob(f"{name}.[0-9]*.sh"), *Path("log").glob(f"{name}.[0-9]*.log")):
        old.unlink()
    Path("log").mkdir(exist_ok=True)
    for at in range(count):
        write_script(Path(f"jobs/{name}.{at + 1}.sh"), submission.jobs[at::count])
    array = ["--max-jobs-run", str(most), f"JOB=1:{count}", f"log/{name}.JOB.log"]
    words = ["run-jobs"] if submission.is_local else runner
    if _call([*words, *array, "emotk", "run-steps", f"jobs/{name}.JOB.sh"]):
        raise click.exceptions.Exit(1)


@command("emotk submit-steps --cmd 'run-jobs --backend slurm' --nj 8 features")
@click.option("--cmd", default="run-jobs", show_default=True, help="The job runner.")
@click.option("--nj", type=click.IntRange(1), default=1, help="The most processes.  [default: 1]")
@flag("--local", "Run on this machine, whatever --cmd says: for work that takes seconds.")
@click.option(
    "--split-em",
    type=click.Choice(["auto", "true", "false"]),
    default="false",
    show_default=True,
    help="Spread each train-ubm, map-adapt and score over all processes, at one submission a pass "
    "of EM. auto does so from 500 MB of features.",
)
@click.argument("name")
def main(cmd: str, nj: int, local: bool, split_em: str, name: str) -> None:
    """Run the steps that a recipe has queued in jobs/queue, as one array, and wait for them.

    The jobs are dealt out in turn to the scripts jobs/NAME.N.sh, whose logs are log/NAME.N.log.
    """
    runner, queue = shlex.split(cmd), Path("jobs/queue")
    if not runner or not shutil.which(runner[0]):
        raise EmotkError(f"--cmd {cmd} is not a program.")
    jobs = read_queue(queue) if queue.exists() else []
    queue.unlink(missing_ok=True)
    if not jobs:
        return
    threading.Thread(target=_stop_when_orphaned, args=[os.getppid()], daemon=True).start()
    whole = Submission(name, jobs, local)
    splits = split_em == "true" or (split_em == "auto" and nj > 1 and has_large_features(jobs))
    for submission in split_submission(whole, nj) if splits else [whole]:
        _submit(submission, runner, nj)
