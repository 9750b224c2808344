import os
import shlex
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from copy import copy
from pathlib import Path

import click
from click.core import ParameterSource

from emotk import cli
from emotk.cli._command import Command, command, flag
from emotk.errors import EmotkError
from emotk.jobs.claims import process_start
from emotk.jobs.split_em import has_large_features, split_submission
from emotk.jobs.step_lists import QueuedStep, Submission, read_queue, write_script


def _stop_when_recipe_ends(pid: int) -> None:
    """Jobs must not outlive a recipe that was killed, or they would meet those of the next run."""
    started = process_start(pid)
    while started and process_start(pid) == started:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


def _parse(step: QueuedStep) -> tuple[dict[str, str], list[str]]:
    """A step's options, with those of its --config, and its arguments, by its own parameters."""
    parameters = [copy(each) for each in cli.load_command(step[0]).params if not each.is_eager]
    for each in parameters:
        each.callback = None  # which would replace a file's name by its contents
    context = Command(step[0], params=[*parameters]).make_context(step[0], step[1:])
    options, arguments = {}, list[str]()
    for each in parameters:
        value = context.params[str(each.name)]
        if isinstance(each, click.Argument):
            arguments += map(str, value if each.nargs < 0 else [value])
        elif context.get_parameter_source(str(each.name)) != ParameterSource.DEFAULT:
            options[each.opts[0]] = str(value)
    return options, arguments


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
    help="Run train-ubm, map-adapt and the scoring of its GMMs in shards, with one submission for "
    "each pass of EM. auto does so if the features take 500 MB or more.",
)
@click.argument("name")
def main(cmd: str, nj: int, local: bool, split_em: str, name: str) -> None:
    """Run the steps that a recipe has queued in jobs/queue, as one array, and wait for them.

    The jobs are distributed over the scripts jobs/NAME.N.sh, whose logs are log/NAME.N.log.
    """
    runner, queue = shlex.split(cmd), Path("jobs/queue")
    if not runner or not shutil.which(runner[0]):
        raise EmotkError(f"--cmd {cmd} is not a program.")
    jobs = read_queue(queue) if queue.exists() else []
    queue.unlink(missing_ok=True)
    if not jobs:
        return
    recipe = int(os.environ.get("EMOTK_RECIPE_PID") or os.getppid())
    threading.Thread(target=_stop_when_recipe_ends, args=[recipe], daemon=True).start()
    whole = Submission(name, jobs, local)
    splits = split_em == "true" or (split_em == "auto" and nj > 1 and has_large_features(jobs))
    for submission in split_submission(whole, nj, _parse) if splits else [whole]:
        _submit(submission, runner, nj)
