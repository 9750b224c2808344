"""The one reader and the one writer of tables. Each form's module is imported only when used."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from emotk import files
from emotk.arrays import Floats
from emotk.errors import EmotkError, some
from emotk.file_kinds import TABLE_LIST
from emotk.tables.concatenation import common_lineage, with_classes
from emotk.tables.entry import Entry, Table
from emotk.tables.formats import kaldi, kaldi_text, pipe
from emotk.tables.lineage import DataKind, Lineage
from emotk.tables.node import Node
from emotk.tables.specifiers import Specifier, parse
from emotk.tables.streams import open_input, open_output
from emotk.tables.text.lists import check_key

MAX_MAGNITUDE = 1e15
"""Squares of features must fit in float32."""


def _kaldi_entries(specifier: Specifier) -> Iterator[Entry]:
    with open_input(specifier.path) as stream:
        yield from kaldi.read_archive(stream, specifier.name)


def _open(specifier: Specifier, keys: Collection[str] | None) -> Table:
    path = specifier.path
    if specifier.list_path:
        raise EmotkError(f"read either {path} or {specifier.list_path}, not both.")
    if specifier.form == "csv":
        raise EmotkError(f"{path} is CSV. Run `emotk import-vectors DATA {path} OUT.h5` first.")
    if specifier.form == "pipe":
        return pipe.read_table(path, specifier.name)
    if specifier.form == "ark":
        files.note_input(path)
        return Table(specifier.name, Lineage(), _kaldi_entries(specifier))
    if specifier.form == "text":
        return kaldi_text.read_table(path)
    if specifier.form == "h5":
        from emotk.tables.formats.archive import Archive

        archive = Archive(path)
        return Table(path, archive.lineage, archive.entries(keys), archive.made_by)
    if specifier.form == "scp":
        from emotk.tables.formats import scp

        return scp.read_table(path, specifier.permissive, keys)
    if specifier.form == "htk":
        from emotk.tables.formats import htk

        return htk.read_table(path)
    from emotk.tables.formats import scores

    return scores.read_table(path)


def _is_in_range(values: Floats, are_scores: bool) -> bool:
    """Scores may be -inf, for a class that cannot win. The quick sum of squares settles most."""
    if np.vdot(values, values) < MAX_MAGNITUDE**2:
        return True
    return values.max() < MAX_MAGNITUDE and (are_scores or values.min() > -MAX_MAGNITUDE)


def _checked(table: Table, keys: Collection[str] | None) -> Iterator[Entry]:
    """Hold every form to the same rules: unique keys, one width, real numbers."""
    seen: set[str] = set()
    first: Entry | None = None
    classes = table.lineage.classes
    for entry in table:
        if keys is not None and entry.key not in keys:
            continue
        check_key(entry.key, table.name)
        if entry.key in seen:
            raise EmotkError(f"{table.name} has the key {entry.key} twice.")
        seen.add(entry.key)
        values = entry.values
        if values.size:
            first = first or replace(entry, values=np.zeros(values.shape[-1], np.float32))
            if values.shape[-1] != (len(classes) or len(first.values)):
                raise EmotkError(
                    f"{table.name}: {entry.key} has {values.shape[-1]} values a row, but "
                    f"{first.key} has {len(first.values)}."
                )
            if not _is_in_range(values, bool(classes)):
                raise EmotkError(
                    f"{table.name}: {entry.key} holds NaN, infinity or a value beyond "
                    f"±{MAX_MAGNITUDE:g}."
                )
        yield entry
    if keys is not None and len(seen) < len(keys):
        raise EmotkError(f"{table.name} has no entry for {some(set(keys) - seen)}.")
    if not seen:
        raise EmotkError(f"{table.name} has no entries.")


def read_table(specifier: str, keys: Collection[str] | None = None) -> Table:
    """Open a table in any form. With `keys`, give just those, and fail if one is missing."""
    return read_tables([specifier], keys)


def read_scores(specifier: str, keys: Collection[str] | None = None) -> Table:
    table = read_table(specifier, keys)
    if not table.lineage.classes:
        raise EmotkError(f"{table.name} has no class names: it holds features, not scores.")
    return table


def read_tables(specifiers: Sequence[str], keys: Collection[str] | None = None) -> Table:
    """Open several tables as one. Scores are joined by class name, and classes come sorted."""
    tables = [_open(parse(each), keys) for each in specifiers]
    lineage = common_lineage({each.name: each.lineage for each in tables})
    entries = (
        with_classes(entry, table.lineage.classes, lineage.classes)
        for table in tables
        for entry in table
    )
    name = tables[0].name if len(tables) == 1 else "the input"
    made_by = tables[0].made_by if lineage.operations else None
    return Table(name, lineage, _checked(Table(name, lineage, entries), keys), made_by)


def _write_archive(
    specifier: Specifier, lineage: Lineage, entries: Iterable[Entry], made_by: Node | None
) -> None:
    with ExitStack() as stack:
        # The list is opened first so that it is published last.
        listing = specifier.list_path and stack.enter_context(
            files.publish_text(specifier.list_path, TABLE_LIST)
        )
        if specifier.form == "h5":
            from emotk.tables.formats.archive import write_archive
            from emotk.tables.model_file import publish_hdf5

            aside = stack.enter_context(publish_hdf5(specifier.path, "table", lineage))
            members = write_archive(aside, lineage, entries, made_by)
        else:
            stream = stack.enter_context(open_output(specifier.path))
            members = kaldi.write_archive(stream, entries, specifier.text)
            stream.flush()
        if not isinstance(listing, str):
            archive = files.absolute(specifier.path)
            listing.writelines(f"{key} {archive}:{member}\n" for key, member in members.items())
            listing.flush()
            if specifier.list_path != "-":
                # The old list must not outlive the archive that it points into.
                files.withdraw(specifier.list_path)


def write_table(
    specifier: str, lineage: Lineage, entries: Iterable[Entry], made_by: Node | None = None
) -> None:
    """Write a table in any form. Files appear only when the last entry has been written."""
    target = parse(specifier)
    if target.form == "scp":
        if target.path == "-" or files.is_stream(Path(target.path)):
            raise EmotkError("a list needs an archive to point into. Use h5,scp:feats.h5,-.")
        target = Specifier("h5", f"{target.path}.h5", target.path)
    is_text = lineage.kind == DataKind.TEXT
    if target.form == "pipe" and target.path == "-" and sys.stdout.isatty():
        target = Specifier(
            "text" if is_text else "tsv" if lineage.classes else "ark", "-", text=True
        )
    if target.form not in ("h5", "pipe") and is_text != (target.form == "text"):
        raise EmotkError(
            f"{specifier}: text: is the one plain form of transcripts, and only theirs."
        )
    if target.form == "pipe":
        with open_output(target.path) as stream:
            pipe.write_table(stream, lineage, entries, made_by)
    elif target.form == "text":
        kaldi_text.write_table(target.path, entries)
    elif target.form == "htk":
        from emotk.tables.formats import htk

        htk.write_table(target.path, lineage, entries)
    elif target.form == "csv":
        from emotk.tables.formats import feature_csv

        feature_csv.write_table(target.path, lineage, entries)
    elif target.form == "tsv":
        from emotk.tables.formats import scores

        scores.write_table(target.path, lineage, entries)
    else:
        _write_archive(target, lineage, entries, made_by)
