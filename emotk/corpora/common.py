"""What importers share: their options, their result, and finding files."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from emotk.data.directory import DataDir
from emotk.errors import EmotkError


@dataclass(frozen=True)
class Corpus:
    data: DataDir
    notes: list[str] = field(default_factory=list)
    """Sentences on what was left out or inferred."""
    layout: str = ""
    """The form in which it was found, such as `ldc` or `table`."""


@dataclass(frozen=True)
class ImportOptions:
    headings: Sequence[tuple[str, str]] = ()
    """The name of a column, and a heading that the user has given for it."""
    has_several: bool = False
    """Whether several corpora are read, so that each table may lack some of those headings."""
    audio_folders: Sequence[Path] = ()
    levels: Sequence[str] = ()
    """The column that each level of folders gives, from the top; empty for a level to skip."""
    raters: Sequence[str] = ()
    labels: str | None = None
    targets: Sequence[str] = ()
    channel: int | None = None
    partial_labels: bool = False
    """Whether some utterances may have no label."""


def find_files(root: Path, endings: tuple[str, ...]) -> list[Path]:
    """Search recursively, skipping hidden files and the folder that macOS adds to a zip."""
    found, visited = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        folders[:] = sorted(each for each in folders if not each.startswith((".", "__MACOSX")))
        if (real := os.path.realpath(folder)) in visited:  # a link leads back
            folders.clear()
            continue
        visited.add(real)
        found += [Path(folder, n) for n in names if n.lower().endswith(endings) and n[0] != "."]
    return sorted(found)


def by_stem(paths: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if (other := found.setdefault(path.stem, path)) != path:
            raise EmotkError(f"{other} and {path} have the same name. Keep one copy.")
    return found


def as_key(text: str) -> str:
    return "_".join(text.split())
