"""Every file that a command reads or writes passes through here.

Output appears whole or not at all, and replaces only a file of its own kind. The record of what was
read and written keeps a command from overwriting its input, and tells `run-step` what a step
depends on.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import xxhash

from emotk.errors import EmotkError, some
from emotk.file_kinds import kind_of

StrPath = str | os.PathLike[str]


def state_of(path: str) -> str:
    """The file's inode, size and times, which change whenever it does; empty if it is missing."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class Ledger:
    """The absolute paths that the running command has used."""

    def __init__(self) -> None:
        self.inputs: dict[str, str] = {}
        """The `state_of` each input when it was first opened."""
        self.texts: set[str] = set()
        """The inputs that are text: small enough to be compared by their content."""
        self.outputs: set[str] = set()


_ledger: Ledger | None = None


@contextmanager
def tracking() -> Iterator[Ledger]:
    """Track the files that are read and written within the block, which is usually one command."""
    global _ledger
    outer, _ledger = _ledger, Ledger()
    try:
        yield _ledger
    finally:
        _ledger = outer


def absolute(path: StrPath) -> str:
    # Path.absolute() costs ten times as much, which matters in a list of 200,000 files.
    return os.path.join(os.getcwd(), path)  # noqa: PTH109, PTH118


def note_input(path: StrPath, *, is_text: bool = False) -> None:
    """Record a file that is read, or looked for and found missing."""
    if _ledger is not None:
        name = absolute(path)
        if name not in _ledger.inputs:
            _ledger.inputs[name] = state_of(name)
        if is_text:
            _ledger.texts.add(name)


def digest_of(path: StrPath) -> str:
    digest = xxhash.xxh3_64()
    with Path(path).open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def _note_output(path: StrPath) -> None:
    if _ledger is not None:
        _ledger.outputs.add(absolute(path))


def _temporary_beside(final: Path) -> Path:
    final.parent.mkdir(parents=True, exist_ok=True)
    return final.with_name(f".{final.name[:50]}.{os.urandom(6).hex()}.partial")


def refuse_to_overwrite_input(path: Path) -> None:
    if _ledger is None or not path.exists():
        return
    inode = f"{path.stat().st_ino} "
    for source, state in list(_ledger.inputs.items()):
        if state.startswith(inode) and Path(source).exists() and path.samefile(source):
            raise EmotkError(f"{path} is both an input and the output. Write to another name.")


def is_stream(path: Path) -> bool:
    """Devices and pipes, such as /dev/stdout or bash's >(...), cannot be renamed onto."""
    return str(path).startswith(("/dev/std", "/dev/fd/")) or (path.exists() and not path.is_file())


def _refuse_to_replace(path: Path, kind: str, describe: Callable[[Path], str]) -> None:
    """Refuse to replace a file of another kind, unless it is empty or `describe` gives ""."""
    refuse_to_overwrite_input(path)
    old = describe(path) if kind and path.is_file() and path.stat().st_size else ""
    if old not in (kind, ""):
        raise EmotkError(
            f"{path} is {old} and would be lost, as the output is {kind}.\n"
            "Name another output, or delete that file first."
        )


def withdraw(path: StrPath) -> None:
    """Remove an earlier output that is about to be replaced, and would mislead meanwhile."""
    refuse_to_overwrite_input(Path(path))
    if not is_stream(Path(path)):
        Path(path).resolve().unlink(missing_ok=True)


@contextmanager
def publish(
    path: StrPath, kind: str = "", describe: Callable[[Path], str] = kind_of
) -> Iterator[Path]:
    """Write atomically: give a temporary name, and rename it to `path` if the block succeeds.

    A writer that states the `kind` of its output, in the words of `describe`, is refused before it
    does its work. Otherwise the kind is read from what it wrote.
    """
    named = Path(path)
    if named.is_dir():
        raise EmotkError(f"{named} is a folder. Name a file to write.")
    if is_stream(named):
        yield named
        return
    _refuse_to_replace(named, kind, describe)
    final = named.resolve()
    temporary = _temporary_beside(final)
    try:
        yield temporary
        if named.exists():
            _refuse_to_replace(named, kind or describe(temporary), describe)
        temporary.replace(final)
    except OSError as error:
        if error.filename in (None, str(temporary)) and error.errno:
            raise OSError(error.errno, os.strerror(error.errno), str(named)) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)
    _note_output(named)


def _files_under(folder: Path) -> set[str]:
    return {str(each.relative_to(folder)) for each in folder.rglob("*") if not each.is_dir()}


@contextmanager
def publish_folder(path: StrPath) -> Iterator[Path]:
    """Write a whole folder atomically. One that holds other files is never replaced."""
    import shutil

    final = Path(path).resolve()
    if final.is_file():
        raise EmotkError(f"{path} is a file. Name a folder to write.")
    temporary, old = _temporary_beside(final), _temporary_beside(final)
    temporary.mkdir()
    try:
        yield temporary
        names = _files_under(temporary)
        if final.exists():
            if others := _files_under(final) - names:
                raise EmotkError(f"{path} holds other files: {some(others)}. Name a new folder.")
            refuse_to_overwrite_input(Path(path))
            for name in sorted(_files_under(final)):
                _refuse_to_replace(Path(path, name), kind_of(temporary / name), kind_of)
            final.rename(old)
        temporary.rename(final)
        shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
    for name in names:
        _note_output(Path(path, name))


@contextmanager
def publish_text(path: StrPath, kind: str = "") -> Iterator[TextIO]:
    """Write UTF-8 text as `publish` does; `-` is standard output."""
    if path == "-":
        yield sys.stdout
        return
    with (
        publish(path, kind) as temporary,
        temporary.open("w", encoding="utf-8", newline="") as file,
    ):
        yield file
