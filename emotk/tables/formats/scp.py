"""scp lists, whose lines point into archives, at files or at commands."""

import io
import logging
import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace

from emotk import files
from emotk.errors import EmotkError, counted
from emotk.tables.concatenation import common_lineage, with_classes
from emotk.tables.entry import Entry, Table
from emotk.tables.formats import hdf5, htk, kaldi
from emotk.tables.formats.archive import Archive
from emotk.tables.lineage import Lineage
from emotk.tables.node import Node
from emotk.tables.streams import is_command, open_input
from emotk.tables.text.lists import lines_of, parse_list
from emotk.tables.text.names import unescape_key

log = logging.getLogger(__name__)

_MAX_OPEN_ARCHIVES = 16
_RANGE = re.compile(r"(.+)\[(?:(\d{1,9}):(\d{1,9})|:)(?:,(?:(\d{1,9}):(\d{1,9})|:))?\]")
_ROW_TOLERANCE = 3
"""Kaldi lets a range of rows end this far past the matrix."""


def _range_of(location: str) -> re.Match[str] | None:
    return _RANGE.fullmatch(location) if location.endswith("]") else None


class _Sources:
    """The files that a list points to, few of them open at a time."""

    def __init__(self) -> None:
        self._archives: dict[str, Archive | None] = {}
        """For each file that holds many entries: its index if HDF5, None if Kaldi's."""
        self._recent: dict[str, Archive] = {}
        self._ark: tuple[str, io.BufferedReader] | None = None
        self._ark_stack = ExitStack()

    def close(self) -> None:
        self._ark_stack.close()
        for archive in self._recent.values():
            archive.close()

    def _split(self, location: str) -> tuple[str, str]:
        """Split `file:member`. Both may hold colons, so the file is the part that exists."""
        path, _, member = location.partition(":")
        if member and path in self._archives:
            return path, member
        for colon in re.finditer(":", location):
            path = location[: colon.start()]
            if path not in self._archives and os.path.isfile(path):  # noqa: PTH113
                self._archives[path] = Archive(path) if hdf5.is_hdf5(path) else None
            if path in self._archives:
                return path, location[colon.end() :]
        return location, ""

    def lineage(self, location: str) -> tuple[str, Lineage]:
        path, member = ("", "") if is_command(location) else self._split(location)
        if not member and not is_command(location) and not os.path.isfile(path):  # noqa: PTH113
            raise EmotkError(f"{location}: no such file.")
        archive = self._archives[path] if member else None
        return (path, archive.lineage) if archive else ("another tool's features", Lineage())

    def made_by(self) -> Node | None:
        return next((each.made_by for each in self._archives.values() if each), None)

    def _from_archive(self, archive: Archive, member: str) -> Entry:
        self._recent[archive.path] = self._recent.pop(archive.path, archive)
        if len(self._recent) > _MAX_OPEN_ARCHIVES:
            self._recent.pop(next(iter(self._recent))).close()
        return archive.read(unescape_key(member) if "%" in member else member)

    def _from_ark(self, path: str, offset: str) -> Entry:
        if not re.fullmatch(r"[0-9]{1,15}", offset):
            raise EmotkError(f"{path} is not HDF5, and {offset!r} is not an offset into it.")
        if self._ark is None or self._ark[0] != path:
            self._ark_stack.close()
            self._ark = path, self._ark_stack.enter_context(open_input(path))
        self._ark[1].seek(int(offset))
        return Entry("", kaldi.read_object(self._ark[1], f"{path}:{offset}"))

    def read(self, location: str) -> Entry:
        path, member = (location, "") if is_command(location) else self._split(location)
        if member:
            archive = self._archives[path]
            return self._from_archive(archive, member) if archive else self._from_ark(path, member)
        with open_input(location) as stream:
            head = stream.peek(8)[:8]
            if is_command(location) or head.startswith(b"\0B") or head.lstrip().startswith(b"["):
                return Entry("", kaldi.read_object(stream, location))
        if head.startswith((b"RIFF", b"fLaC", b"OggS", b"NIST", b"ID3")):
            raise EmotkError(f"{location} is audio, not features. Run extract-feats first.")
        return Entry("", htk.read_file(location)[0])


def _cut(entry: Entry, limits: re.Match[str]) -> Entry:
    """Apply Kaldi's `[first:last,first:last]`, or a vector's `[first:last]`. Ends are included."""
    values = entry.values
    if values.ndim == 1:
        first, last = int(limits[2] or 0), int(limits[3] or len(values) - 1)
        if limits[4] or not first <= last < len(values):
            raise EmotkError(f"{limits[0]} is no range of a vector of {len(values)} values.")
        return replace(entry, values=values[first : last + 1])
    rows, columns = (
        slice(int(limits[at] or 0), int(limits[at + 1] or size - 1) + 1)
        for at, size in zip((2, 4), values.shape, strict=True)
    )
    if not (
        rows.start < min(rows.stop, len(values))
        and rows.stop <= len(values) + _ROW_TOLERANCE
        and columns.start < columns.stop <= values.shape[1]
    ):
        raise EmotkError(f"{limits[0]} lies outside its {len(values)} by {values.shape[1]} matrix.")
    frames = None if entry.frames is None else entry.frames[rows]
    return replace(entry, values=values[rows, columns], frames=frames)


class _Locations:
    """A list's lines in little memory. Most are one of a few prefixes, and then their own key."""

    def __init__(self, lines: Mapping[str, str], keys: Collection[str] | None) -> None:
        self.keys = [sys.intern(key) for key in lines if keys is None or key in keys]
        self._ends_in_key = [lines[key].endswith(key) for key in self.keys]
        self._prefixes = [sys.intern(lines[key].removesuffix(key)) for key in self.keys]

    def items(self) -> Iterator[tuple[str, str]]:
        for key, prefix, has_key in zip(self.keys, self._prefixes, self._ends_in_key, strict=True):
            yield key, prefix + key * has_key


def read_table(path: str, permissive: bool, keys: Collection[str] | None) -> Table:
    files.note_input(path, is_text=True)
    with open_input(path) as stream:
        locations = _Locations(parse_list(lines_of(stream, path), path), keys)
    sources = _Sources()
    lost = set()

    def lose(key: str, error: EmotkError) -> None:
        if not permissive:
            raise EmotkError(f"{path}, key {key}: {error}") from None
        log.warning("skipped %s: %s", key, error)
        lost.add(key)

    lineages: dict[str, Lineage] = {}
    for key, location in locations.items():
        limits = _range_of(location)
        try:
            name, lineage = sources.lineage(limits[1] if limits else location)
        except EmotkError as error:
            lose(key, error)
        else:
            # A cut matrix is no longer what its lineage describes.
            lineages.update({"a range": Lineage()} if limits else {name: lineage})
    joined = common_lineage(lineages)

    def entries() -> Iterator[Entry]:
        try:
            for key, location in locations.items():
                if key in lost:
                    continue
                limits = _range_of(location)
                try:
                    whole = sources.read(limits[1] if limits else location)
                    entry = _cut(whole, limits) if limits else whole
                except EmotkError as error:
                    lose(key, error)
                    continue
                if joined.classes:
                    _, own = sources.lineage(location)
                    entry = with_classes(entry, own.classes, joined.classes)
                yield entry if entry.key == key else replace(entry, key=key)
        finally:
            sources.close()
        if lost:
            log.warning("lost %d of %s", len(lost), counted(len(locations.keys), "utterance"))

    return Table(path, joined, entries(), sources.made_by() if joined.operations else None)
