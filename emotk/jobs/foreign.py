"""Run another toolkit's program as a step, and infer which files it read and wrote.

It does not report them, so every file that its arguments name is watched. Those that change while
it runs are its outputs, and the others are its inputs.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from emotk import files
from emotk.errors import EmotkError
from emotk.jobs.batch import describe_status

# What borders a file name in `ark,scp:a.ark,a.scp`, `--config=a.conf`, `a.ark:12` or `cat a |`.
_SEPARATORS = re.compile(r"""[\s,:=|<>;'"()\[\]]+""")
_LARGEST_TEXT = 2**26


def _names_in(texts: Iterable[str]) -> set[str]:
    names = set()
    for text in texts:
        names |= {text, *re.split("[,:=]", text), *_SEPARATORS.split(text)}
    return names - {"", ".", "..", "/"}


def _files_named(names: Iterable[str]) -> Iterator[str]:
    """A folder, such as a data directory, stands for the files directly in it."""
    for name in names:
        if os.path.isdir(name):  # noqa: PTH112 (unlike Path, it takes a word of any length)
            yield from (str(each) for each in Path(name).iterdir() if each.is_file())
        elif os.path.isfile(name):  # noqa: PTH113
            yield name


def named_states(words: Sequence[str]) -> dict[str, str]:
    """The state of each file that the words name, and of each that their scp lists point to."""
    named = set(_files_named(_names_in(words)))
    for path in [each for each in named if each.endswith(".scp")]:
        lines = os.fsdecode(Path(path).read_bytes()).splitlines()
        locations = _names_in(line.partition(" ")[2] for line in lines)
        named.update(filter(os.path.isfile, locations))
    return {files.absolute(path): files.state_of(path) for path in named}


def _is_text(path: str) -> bool:
    with Path(path).open("rb") as file:
        return Path(path).stat().st_size < _LARGEST_TEXT and b"\0" not in file.read(4096)


def run(words: Sequence[str], unnamed: Sequence[str], stdout: int | None) -> files.Ledger:
    """Run a program, which may also use the `unnamed` files, and say which files it used."""
    program = shutil.which(words[0])
    if program is None:
        raise EmotkError(
            f"{words[0]} is neither a command of emotk nor a program on PATH.\n"
            "Add its folder to PATH in path.sh, or give its absolute path."
        )
    watched = [program, *words[1:], *unnamed]
    before = named_states(watched)
    if status := subprocess.call(words, stdout=stdout):
        raise EmotkError(f"{words[0]} {describe_status(status)}.")
    ledger = files.Ledger()
    for path, state in named_states(watched).items():
        if state != before.get(path):
            ledger.outputs.add(path)
            continue
        ledger.inputs[path] = state
        if os.access(path, os.R_OK) and _is_text(path):
            ledger.texts.add(path)
    return ledger
