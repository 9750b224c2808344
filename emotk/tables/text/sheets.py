"""Tables as people and spreadsheets save them: any usual delimiter, a title above the header."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

from emotk.errors import EmotkError, excerpt
from emotk.tables.text.lists import MAX_LINE_LENGTH

_DELIMITERS = "\t,;"
MAX_TITLE_LINES = 30
_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "-", "--", "?", "."}

Lines = Iterable[tuple[int, str]]
SheetLine = tuple[int, list[str]]


class NoHeaderError(EmotkError):
    """The file is not the table that was looked for."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: Iterator[SheetLine]
    """Line numbers and trimmed cells, as many as the header has. Empty rows are left out."""

    @staticmethod
    def of(header: list[str], split_lines: Iterator[SheetLine], name: str) -> "Sheet":
        return Sheet(header, _rows(split_lines, header, name))


def trimmed(cells: Iterable[str]) -> list[str]:
    """A header's cells, without the empty ones that spreadsheets leave at its end."""
    header = [cell.strip() for cell in cells]
    while header and not header[-1]:
        header.pop()
    return header


def _split_line(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True))
    except csv.Error:
        return line.split(delimiter)


def _split_lines(lines: Lines, delimiter: str, name: str) -> Iterator[SheetLine]:
    if delimiter == "\t":
        # Most programs do not quote tab-separated text, so a stray quote must not swallow lines.
        yield from ((number, _split_line(line, "\t")) for number, line in lines)
        return
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, line in lines:
            numbers.append(number)
            yield line + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, strict=True, skipinitialspace=True):
            yield numbers[0], cells
            numbers.clear()
    except csv.Error:
        raise EmotkError(
            f'{name}, line {numbers[0]}: a quotation mark is not closed, or not doubled ("").'
        ) from None


def _rows(split_lines: Iterator[SheetLine], header: list[str], name: str) -> Iterator[SheetLine]:
    for number, raw in split_lines:
        cells = [cell.strip() for cell in raw]
        if any(cells[len(header) :]):
            raise EmotkError(
                f"{name}, line {number}: {len(cells)} cells, but the header has {len(header)}. "
                "Quote any cell that holds the delimiter."
            )
        cells = (cells + [""] * len(header))[: len(header)]
        if any(cells) and cells != header:
            yield number, cells


def read_sheet(lines: Lines, name: str, is_header: Callable[[list[str]], bool], need: str) -> Sheet:
    """Find the first line that `is_header` accepts; `need` tells the user what it must hold."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    remaining = iter(lines)
    top = list(islice(remaining, MAX_TITLE_LINES))
    for index, (_, line) in enumerate(top):
        for delimiter in _DELIMITERS:
            header = trimmed(_split_line(line, delimiter))
            if header and is_header(header):
                split_lines = _split_lines(chain(top[index + 1 :], remaining), delimiter, name)
                return Sheet.of(header, split_lines, name)
    found = next((f"It opens with {excerpt(line)}." for _, line in top if line), "It is empty.")
    raise NoHeaderError(f"{name} has no header line with {need}. {found}")


def is_missing(cell: str) -> bool:
    """Whether a cell where a number belongs is empty, or says so as R, pandas or Excel do."""
    return cell.lower() in _MISSING


def as_number(cell: str) -> float:
    """A number with a decimal point or a decimal comma; NaN for any other text."""
    try:
        return float((cell if "." in cell else cell.replace(",", ".", 1)).replace("\u2212", "-"))
    except ValueError:
        return math.nan


def is_numeric(cells: Iterable[str]) -> bool:
    return all(is_missing(cell) or not math.isnan(as_number(cell)) for cell in cells)


def parse_number(cell: str, where: str) -> float:
    number = as_number(cell)
    if math.isnan(number):
        raise EmotkError(f"{where}: {excerpt(cell)} is not a number.")
    return number
