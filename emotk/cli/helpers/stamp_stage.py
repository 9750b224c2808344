import os
import re
from itertools import islice
from pathlib import Path

import click

from emotk import files
from emotk.cli._command import command, flag
from emotk.errors import EmotkError
from emotk.jobs.foreign import named_states
from emotk.jobs.stamps import Stamp

_MAX_ENTRIES = 20_000
"""In a larger folder, such as Common Voice's clips, only the corpus's own audio is watched."""


def _states_under(path: Path, seen: set[Path]) -> dict[str, str]:
    """A folder's own state changes when a file is added to it or removed."""
    states = {str(path): files.state_of(str(path))}
    if path.is_dir() and os.access(path, os.R_OK):
        seen.add(path.resolve())
        with os.scandir(path) as listing:
            entries = list(map(Path, islice(listing, _MAX_ENTRIES + 1)))
        for each in entries if len(entries) <= _MAX_ENTRIES else ():
            if not (each.is_dir() and each.resolve() in seen):
                states |= _states_under(each, seen)
    return states


@command("emotk stamp-stage 3 '--num-gauss 512' '--seed 0'")
@flag("--check", "Write nothing, and fail unless each SETTING has a stamp that is up to date.")
@click.argument("stage")
@click.argument("settings", metavar="SETTING...", nargs=-1)
def main(check: bool, stage: str, settings: tuple[str, ...]) -> None:
    """Stamp a finished stage as a step is stamped, so that --stage may skip it.

    A SETTING is an option, a space, and its values, one a line. If a value is an absolute PATH or
    NAME=PATH, the stamp watches all that lies there, outside the experiment folder.
    """
    for setting in settings:
        stamp, ledger = Stamp(f".stamps/stages/{stage}", ["setting", setting]), files.Ledger()
        if not check:
            if setting.startswith("--corpus "):  # a table's audio may lie anywhere
                ledger.inputs = named_states(["data/wav.scp"])
            for path in re.findall(r"^(?:[^/=\n]+=)?(/.*)", setting.partition(" ")[2], re.M):
                ledger.inputs |= _states_under(Path(path), {Path.cwd()})
            stamp.write(ledger, [])
        elif stamp.messages_if_current() is None:
            shown = " ".join(setting.removeprefix("--conf-files").split())  # they are no option
            raise EmotkError(
                f"stage {stage} did not run with {shown}, or its files or "
                f"emotk's version have changed since. Run with --stage {stage}."
            )
