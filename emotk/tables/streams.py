"""Byte streams named as in Kaldi: a file, `-`, `command |` to read, `| command` to write."""

import io
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from emotk import files
from emotk.errors import EmotkError

_BASH = ("bash", "-o", "pipefail", "-c")
# In `sox ... | sox ... trim 0 1 |` the last program ends once it has enough. That is no failure.
# Those before it then die of SIGPIPE (141), or say "broken pipe" on standard error ($1).
_FORGIVE_BROKEN_PIPE = """
status=$? last=${PIPESTATUS[*]: -1}
((status == 0 || status == 141)) && exit 0
((last == 0)) && grep -qsi 'broken pipe' "$1" && exit 0
exit $status
"""


def is_command(entry: str) -> bool:
    return entry.endswith("|")


def note_command(entry: str) -> None:
    """Record the files that a command names, as those that it reads."""
    words = shlex.shlex(entry, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        for word in words:
            if os.path.isfile(word):  # noqa: PTH113 - a word may be too long for Path.is_file
                files.note_input(word)
    except ValueError:
        pass  # bash reports bad quoting better


@contextmanager
def _output_of(entry: str) -> Iterator[io.BufferedReader]:
    import subprocess
    import tempfile

    line = entry.removesuffix("|")
    script = line + _FORGIVE_BROKEN_PIPE if "|" in line else line
    note_command(entry)
    with (
        tempfile.NamedTemporaryFile() as errors,
        subprocess.Popen(
            [*_BASH, script, "bash", errors.name],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process,
    ):
        output = cast(io.BufferedReader, process.stdout)

        def check() -> None:
            if not output.peek(1) and process.wait():
                errors.seek(0)
                reason = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                if "ffmpeg" in line and not reason:
                    reason = "Give ffmpeg `-loglevel error`, to tell a fault from a closed pipe."
                raise EmotkError(f"`{entry}` failed with status {process.returncode}. {reason}")

        try:
            yield output
        except EmotkError:
            check()  # a failed command explains bad data best
            raise
        check()


@contextmanager
def open_input(name: str) -> Iterator[io.BufferedReader]:
    if name == "-":
        yield cast(io.BufferedReader, sys.stdin.buffer)
    elif is_command(name):
        with _output_of(name) as output:
            yield output
    else:
        files.note_input(name)
        with Path(name).open("rb") as file:
            yield file


@contextmanager
def open_output(name: str) -> Iterator[BinaryIO]:
    if name == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif name.startswith("|"):
        import subprocess

        try:
            with subprocess.Popen([*_BASH, name[1:]], stdin=subprocess.PIPE) as process:
                yield cast(BinaryIO, process.stdin)
        except BrokenPipeError:
            raise EmotkError(f"`{name}` ended before it had read the table.") from None
        if process.returncode:
            raise EmotkError(f"`{name}` failed with status {process.returncode}.")
    else:
        with files.publish(name) as aside, aside.open("wb") as file:
            yield file


def read_exactly(stream: BinaryIO, size: int, where: str) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EmotkError(f"{where} is cut short: it ends in the middle of an entry.")
    return data
