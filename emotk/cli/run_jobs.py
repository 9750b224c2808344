import importlib
from typing import Any

import click

from emotk.cli._command import Command, command
from emotk.errors import EmotkError
from emotk.jobs.batch import JOB_RANGE, Resources, describe_failures, parse_batch


def _after_options(words: list[str], position: int) -> int:
    """Every option here takes a value, so they can be skipped without knowing them."""
    while position < len(words) and words[position].startswith("-"):
        position += 1 if "=" in words[position] else 2
    return position


class _JobsCommand(Command):
    """Options end at LOG, but may stand on both sides of JOB=1:N."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        at = _after_options(args, 0)
        if at < len(args) and JOB_RANGE.fullmatch(args[at]):
            log = _after_options(args, at + 1)
            args = [*args[:at], *args[at + 1 : log], args[at], *args[log:]]
        return super().parse_args(ctx, args)


@command(
    "run-jobs --mem 2G JOB=1:4 log/mfcc.JOB.log \\\n"
    "  extract-feats --type mfcc split/JOB mfcc.JOB.h5",
    cls=_JobsCommand,
    allow_interspersed_args=False,
)
@click.option(
    "--backend",
    type=click.Choice(["local", "slurm"]),
    default="local",
    show_default=True,
    help="Run on this machine, or submit one job array to Slurm.",
)
@click.option(
    "--num-threads",
    "threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Cores for each job.  [default: an equal share locally, 1 on Slurm]",
)
@click.option(
    "--max-jobs-run",
    "limits",
    type=click.IntRange(1),
    metavar="N",
    multiple=True,
    help="Run at most N jobs at once. If it is repeated, the smallest holds.",
)
@click.option("--mem", "memory", metavar="SIZE", help="Slurm: memory for each core, such as 2G.")
@click.option(
    "--gpu",
    "gpus",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    help="Slurm: GPUs for each job.",
)
@click.option("--partition", metavar="NAME", help="Slurm: the partition to submit to.")
@click.option("--account", metavar="NAME", help="Slurm: the account to charge.")
@click.option("--time", metavar="TIME", help="Slurm: time limit of each job, such as 2:00:00.")
@click.option(
    "--sbatch-option",
    "sbatch_options",
    metavar="OPTION",
    multiple=True,
    help="Slurm: one more option for sbatch, such as --qos=long. May be repeated.",
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[JOB=1:N] LOG COMMAND...")
def main(backend: str, limits: tuple[int, ...], words: tuple[str, ...], **asked: Any) -> None:
    """Run a command as one job or many, here or on Slurm: Kaldi's $cmd.

    Each job's number replaces every JOB in LOG and COMMAND. The words of COMMAND are joined and
    run by bash, after ./path.sh if there is one, so an escaped | makes a pipe. The call waits for
    all jobs, and fails if any does.
    """
    batch = parse_batch(words)
    resources = Resources(most_at_once=min(limits, default=None), **asked)
    batch.empty_logs()
    causes = importlib.import_module(f"emotk.jobs.{backend}").run(batch, resources)
    if causes:
        raise EmotkError(describe_failures(batch, causes))
