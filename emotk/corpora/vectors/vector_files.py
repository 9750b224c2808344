"""Reading other tools' vectors: openSMILE's CSV and ARFF, any table, .npz, or a Kaldi archive."""

import csv
import logging
import math
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

import numpy as np

from emotk import files
from emotk.arrays import Floats
from emotk.corpora.manifest.columns import meaning_of
from emotk.corpora.manifest.timestamps import is_in_milliseconds, parse_time
from emotk.errors import EmotkError, excerpt, some
from emotk.tables.entry import Entry
from emotk.tables.io import read_table
from emotk.tables.lineage import Lineage
from emotk.tables.text.lists import read_lines
from emotk.tables.text.names import column_name, unescape_cell
from emotk.tables.text.sheets import (
    NoHeaderError,
    Sheet,
    as_number,
    is_missing,
    is_numeric,
    parse_number,
)
from emotk.tables.text.workbooks import TABLE_ENDINGS, open_sheet

log = logging.getLogger(__name__)

_NAMES = ("name", "instname", "instance", "clip", "recording", "segment", "utterance", "id", "")
"""Other headings of the column that says whose vector a row is. pandas leaves it empty."""
_BOOKKEEPING = re.compile(r"frame_?(time|index)|index|unnamed_\d+")
_LIKE_A_TARGET = re.compile(r"^y$|target|label|emotion|arousal|valence|dominance|rater|annotator")
_ATTRIBUTE = re.compile(r"@attribute\s+('.*?'|\S+)", re.IGNORECASE)


@dataclass(frozen=True)
class TableOptions:
    """The options of import-vectors that say what a table's columns are."""

    key_column: str | None = None
    ignore: str | None = None
    no_header: bool = False


@dataclass(frozen=True, slots=True)
class VectorRow:
    entry: Entry
    """Its key is an utterance's, or the name of a file."""
    path: str = ""
    """The file, in a table that has both."""
    start: float | None = None
    end: float | None = None


@dataclass(frozen=True)
class VectorFile:
    name: str
    rows: list[VectorRow]
    lineage: Lineage = field(default_factory=Lineage)


def _arff(path: Path) -> Sheet | None:
    """SMILExtract -O writes Weka's format, whatever the file's ending."""
    with closing(read_lines(path)) as lines:
        opening = next((line for _, line in lines if line.strip() and line[0] != "%"), "")
    if not opening.lower().startswith("@relation"):
        return None
    lines, header = read_lines(path), []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            header.append(attribute[1].strip("'"))
    rows = ((n, next(csv.reader([line], quotechar="'"))) for n, line in lines if line[:1] != "%")
    return Sheet.of(header, rows, str(path))


def _name_columns(header: Sequence[str], key_column: str | None = None) -> list[int]:
    """The columns of the key and of the file, if there are any."""
    if key_column:
        return [at for at, each in enumerate(header) if each == key_column][:1]
    meanings, names = list(map(meaning_of, header)), list(map(column_name, header))
    found = [meanings.index(each) for each in ("key", "path") if each in meanings]
    return found or [names.index(each) for each in _NAMES if each in names][:1]


def _open_table(path: Path, options: TableOptions) -> Sheet:
    def is_first_line(cells: list[str]) -> bool:
        has_names = options.no_header or _name_columns(cells, options.key_column)
        return len(cells) > 1 and bool(has_names)

    is_text = path.suffix.lower() not in TABLE_ENDINGS[2:]
    try:
        sheet = (is_text and _arff(path)) or open_sheet(path, is_first_line, "")
    except NoHeaderError:
        sheet = None
    if sheet is None or not is_first_line(sheet.header):
        raise EmotkError(
            f"{path} has no column headed {options.key_column or 'file, name or utt'}.\nHead the "
            "rows' names so, or give import-vectors --key-column HEADING or --no-header."
        )
    if not options.no_header:
        return sheet
    header = ["name", *(f"column {at}" for at in range(2, len(sheet.header) + 1))]
    return Sheet(header, chain([(1, sheet.header)], sheet.rows))


def _is_text(cell: str) -> bool:
    return not is_numeric([cell]) and any(map(str.isalpha, cell))


def _numbers(cells: list[str], where: str) -> Floats:
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return np.array([np.nan if is_missing(c) else parse_number(c, where) for c in cells])


def _from_table(path: Path, annotations: Collection[str], options: TableOptions) -> VectorFile:
    sheet = _open_table(path, options)
    header, names = sheet.header, _name_columns(sheet.header, options.key_column)
    if (first := next(sheet.rows, None)) is None:
        raise EmotkError(f"{path} has a header but no rows.")
    meanings = list(map(meaning_of, header))
    times = [meanings.index(each) for each in ("start", "end") if each in meanings]
    times = times if "start" in meanings else []
    features, texts, unused = [], [], []
    for at, heading in enumerate(header):
        name = column_name(heading)
        if at in names + times or name in _NAMES or _BOOKKEEPING.fullmatch(name):
            continue
        is_ignored = any(fnmatchcase(heading, each) for each in (options.ignore or "-").split(","))
        if is_ignored or name in annotations or meanings[at] not in ("", "duration"):
            unused.append(heading)
        elif _is_text(first[1][at]):
            unused.append(heading)
            texts.append(at)
        elif options.ignore is None and _LIKE_A_TARGET.search(name):
            raise EmotkError(
                f"{path}: the column {excerpt(heading)} could be a feature or the target.\nDelete "
                "any targets, or list them in import-vectors --ignore A,B; `--ignore -` keeps all."
            )
        else:
            features.append(at)
    if not features:
        raise EmotkError(
            f"{path} has no features. Text, and columns that the corpus has too, are not used."
        )
    if unused:
        log.info("did not use these columns as features: %s", some(unused, 20))
    rows = []
    for number, cells in chain([first], sheet.rows):
        where = f"{path}, line {number}"
        for at in texts:
            if not math.isnan(as_number(cells[at])):  # a feature after all, with a bad first cell
                parse_number(first[1][at], f"{path}, line {first[0]}")
        key, *file = (re.sub(r"^'(.*)'$", r"\1", unescape_cell(cells[at])) for at in names)
        entry = Entry(key, _numbers([cells[at] for at in features], where))
        span = (parse_time(cells[at], where, is_in_milliseconds(header[at])) for at in times)
        rows.append(VectorRow(entry, "".join(file), *span))
    columns = tuple(unescape_cell(header[at]) for at in features)
    return VectorFile(str(path), rows, Lineage(columns=() if options.no_header else columns))


def _from_npz(path: Path) -> VectorFile:
    """An array for each key, or else one matrix with string arrays that name rows and columns."""
    files.note_input(path)
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = {name: np.asarray(archive[name]) for name in archive.files}
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile, zlib.error):
        raise EmotkError(
            f"{path} is not an .npz of plain arrays. Save names with dtype=str, not as objects."
        ) from None
    numbers = {name: each for name, each in arrays.items() if each.dtype.kind in "fiub"}
    texts = {name: each.astype(str) for name, each in arrays.items() if each.dtype.kind in "US"}
    if not texts:
        return VectorFile(str(path), [VectorRow(Entry(key, each)) for key, each in numbers.items()])
    matrices = [each for each in numbers.values() if each.ndim == 2]
    listed = sorted(texts, key=lambda name: not _name_columns([name.removesuffix("s")]))
    keys = [n for n in listed if matrices and texts[n].shape == matrices[0].shape[:1]]
    if len(matrices) != 1 or not keys:
        raise EmotkError(
            f"{path} has the arrays {some(arrays)}. It needs one for each utterance, or else one "
            "matrix and `keys`, the names of its rows."
        )
    heads = [n for n in listed if n != keys[0] and texts[n].shape == matrices[0].shape[1:]]
    columns = tuple(texts[heads[0]].tolist()) if heads else ()
    entries = map(Entry, texts[keys[0]].tolist(), matrices[0])
    return VectorFile(str(path), [VectorRow(each) for each in entries], Lineage(columns=columns))


def _as_vectors(rows: Sequence[VectorRow], name: str) -> Iterator[VectorRow]:
    width = next((row.entry.values.size for row in rows if row.entry.values.size), 0)
    for row in rows:
        key, values = row.entry.key, row.entry.values
        if values.size and values.ndim > 1 and values.size != values.shape[-1]:
            raise EmotkError(
                f"{name} has frames for {excerpt(key)}, and not one vector. Pool them first, as "
                "pool-feats does."
            )
        if values.size not in (0, width):
            raise EmotkError(
                f"{name}: {excerpt(key)} has {values.size} values, but others {width}."
            )
        yield replace(row, entry=replace(row.entry, values=values.ravel(), frames=None))


def read_vectors(name: str, annotations: Collection[str], options: TableOptions) -> VectorFile:
    """`annotations` names the corpus's own columns, such as its targets. They are not features."""
    ending = Path(name).suffix.lower()
    is_specifier = re.match(r"(ark|scp|h5|htk)[a-z,]*:", name)
    if ending == ".npz":
        found = _from_npz(Path(name))
    elif ending in (*TABLE_ENDINGS, ".arff", ".txt") and not is_specifier:
        found = _from_table(Path(name), annotations, options)
    else:
        table = read_table(name)
        if table.lineage.classes:
            raise EmotkError(f"{table.name} holds scores, and not features. Give them to fuse.")
        found = VectorFile(table.name, [VectorRow(entry) for entry in table], table.lineage)
    return replace(found, rows=list(_as_vectors(found.rows, found.name)))
