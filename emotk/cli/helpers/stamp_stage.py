import os
from pathlib import Path

import click

from emotk import files
from emotk.cli._command import command, flag
from emotk.errors import EmotkError
from emotk.jobs.foreign import named_states
from emotk.jobs.stamps import Stamp


def _named_files(value: str) -> list[str]:
    """All that lies under an absolute PATH or NAME=PATH, outside the experiment folder."""
    path = value if value.startswith("/") else value.partition("=")[2]
    found = [path] if path.startswith("/") else []
    for folder, subfolders, names in os.walk(path, followlinks=True) if found else ():
        subfolders[:] = [each for each in subfolders if not Path(folder, each).samefile(".")]
        found += [f"{folder}/{name}" for name in (*subfolders, *names)]
    return found


@command("emotk stamp-stage 3 '--num-gauss 512' '--seed 0'")
@flag("--check", "Write nothing, and fail unless each SETTING has a stamp that is up to date.")
@click.argument("stage")
@click.argument("settings", metavar="SETTING...", nargs=-1)
def main(check: bool, stage: str, settings: tuple[str, ...]) -> None:
    """Stamp a finished stage as a step is stamped, so that --stage may skip it.

    A SETTING is an option, a space, and its values, one a line. Its stamp watches their files.
    """
    for setting in settings:
        stamp = Stamp(f".stamps/stages/{stage}", ["setting", setting])
        if not check:
            ledger = files.Ledger()
            if setting.startswith("--corpus "):  # a table's audio may lie anywhere
                ledger.inputs = named_states(["data/wav.scp"])
            for value in setting.partition(" ")[2].splitlines():
                ledger.inputs |= {path: files.state_of(path) for path in _named_files(value)}
            stamp.write(ledger, [])
        elif stamp.messages_if_current() is None:
            raise EmotkError(
                f"stage {stage} did not run with {' '.join(setting.split())}, or a file that this "
                f"names has changed since. Run with --stage {stage}."
            )
