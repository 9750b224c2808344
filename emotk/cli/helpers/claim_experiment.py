import os
import re
import shutil
from pathlib import Path

import click

from emotk.cli._command import command
from emotk.errors import EmotkError, some
from emotk.jobs.claims import claim_folder

_OUR_PARTIAL = re.compile(r"\..+\.[0-9a-f]{12}\.partial")


def _remove_partial_outputs(folder: Path) -> None:
    for path in [each for each in folder.rglob(".*.partial") if _OUR_PARTIAL.fullmatch(each.name)]:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


@command("emotk claim-experiment --pid $$ exp/mine data feats")
@click.option("--pid", type=click.IntRange(1), required=True, help="The process of the run.")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("names", metavar="NAME...", nargs=-1)
def main(pid: int, folder: Path, names: tuple[str, ...]) -> None:
    """Reserve an experiment folder for one run, which will write each NAME there.

    It refuses a folder in which another run is at work, and one that is no experiment but holds a
    NAME already. It removes what a killed run left half written, and prints the file to delete
    when the run ends.
    """
    stamps, jobs = folder / ".stamps", folder / "jobs"
    taken = {name for name in names if os.path.lexists(folder / name)}
    if taken and not (stamps.is_dir() and jobs.is_dir()):
        raise EmotkError(
            f"{folder} has its own {some(taken)}, which would be overwritten. Name a new --exp."
        )
    stamps.mkdir(parents=True, exist_ok=True)
    jobs.mkdir(exist_ok=True)
    claim = claim_folder(folder, stamps, pid)
    _remove_partial_outputs(folder)
    print(claim.absolute())
