"""Finding the audio file that a table's cell names."""

import os
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from emotk import files
from emotk.corpora.common import find_files
from emotk.corpora.manifest.columns import ManifestRow
from emotk.data.endings import AUDIO_ENDINGS
from emotk.errors import EmotkError, excerpt


def _file_in(folder: Path, cell: str) -> str:
    for spelling in (cell, cell.replace("\\", "/")):
        path = files.absolute(folder / spelling)
        if os.path.isfile(path):  # noqa: PTH113 - a cell may be too long for Path.is_file
            return path
    return ""


def path_parts(name: str) -> tuple[str, ...]:
    """A path from any system as its folders and its name, without an ending that means audio."""
    path = PurePosixPath(name.replace("\\", "/"))
    return (*path.parts[:-1], path.stem if path.suffix.lower() in AUDIO_ENDINGS else path.name)


class PathIndex:
    """Finds paths by their last components, for lists that were made on another machine."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._by_tail: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for at, path in enumerate(paths):
            parts = path_parts(path)
            for first in range(len(parts)):
                self._by_tail[parts[first:]].append(at)

    def closest(self, path: str) -> list[int]:
        """The indices of the paths that share the longest suffix with `path`."""
        parts = path_parts(path)
        tails = (parts[first:] for first in range(len(parts)))
        return next((self._by_tail[tail] for tail in tails if tail in self._by_tail), [])


def _search(records: Sequence[ManifestRow], folders: Sequence[Path]) -> dict[str, str]:
    """Search recursively, for paths that lack their folders or their extension."""
    paths = [files.absolute(p) for folder in folders for p in find_files(folder, AUDIO_ENDINGS)]
    index, found = PathIndex(paths), {}
    for record in records:
        cell = record["path"]
        fitting = sorted({paths[at] for at in index.closest(cell)})
        fitting = [p for p in fitting if Path(p).suffix == Path(cell).suffix] or fitting
        if len(fitting) > 1:
            raise EmotkError(
                f"{record.where}: {excerpt(cell, 200)} could be {fitting[0]} or {fitting[1]}. "
                "Name a narrower --audio-dir."
            )
        found[cell] = "".join(fitting)
    return found


def locate(records: Sequence[ManifestRow], folders: Sequence[Path]) -> list[str]:
    """The absolute path of each row's audio: in one of `folders`, or else beside its table."""

    @cache
    def direct(home: Path, cell: str) -> str:
        found = {_file_in(folder, cell) for folder in folders} - {""}
        return found.pop() if len(found) == 1 else _file_in(home, cell)

    paths = [direct(record.folder, record["path"]) for record in records]
    if lost := [record for record, path in zip(records, paths, strict=True) if not path]:
        searched = _search(lost, folders)
        for record in lost:
            if not searched[record["path"]]:
                raise EmotkError(
                    f"{record.where}: there is no file {excerpt(record['path'], 200)} in "
                    f"{' or '.join(str(each.absolute()) for each in folders or [record.folder])}. "
                    "Name the folder that holds it with --audio-dir."
                )
        paths = [path or searched[r["path"]] for r, path in zip(records, paths, strict=True)]
    return paths
