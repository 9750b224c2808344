import shlex
import sys
from pathlib import Path

import click

from emotk import cli
from emotk.cli._command import command
from emotk.jobs.step_lists import read_script


@command("emotk run-steps exp/isl/jobs/features.1.sh")
@click.argument("script", type=click.Path(path_type=Path))
def main(script: Path) -> None:
    """Run a script of run-step commands in one process, and stop at the first that fails.

    It does what bash would, but imports each library and loads each kernel only once.
    """
    for step in list(read_script(script)):
        print(f"# {shlex.join(step)}", file=sys.stderr, flush=True)
        if status := cli.run("run-step", step):
            raise click.exceptions.Exit(status)
