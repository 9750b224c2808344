"""List entries that end in `|`: commands whose output is the data, as in Kaldi."""

import os
import shlex
from pathlib import Path

from emotk import files
from emotk.errors import EmotkError


def is_command(entry: str) -> bool:
    return entry.endswith("|")


def run_command(entry: str, target: str) -> None:
    """Save the output of a wav.scp or scp entry that ends in `|`."""
    import subprocess

    line = entry.removesuffix("|")
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        for word in words:
            if os.path.isfile(word):  # noqa: PTH113 - a word may be too long for Path.is_file
                files.note_input(word)
    except ValueError:
        pass  # bash reports the quoting better
    with Path(target).open("wb") as output:
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", line],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
        )
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise EmotkError(f"`{entry}` failed with status {result.returncode}. {reason}".strip())
