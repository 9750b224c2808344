"""Tables that are not delimited text: Excel workbooks and JSON Lines."""

import json
import warnings
from collections.abc import Callable
from pathlib import Path

from emotk import files
from emotk.errors import EmotkError, some
from emotk.tables.text.lists import read_lines
from emotk.tables.text.sheets import (
    MAX_TITLE_LINES,
    NoHeaderError,
    Sheet,
    SheetLine,
    read_sheet,
    trimmed,
)

TABLE_ENDINGS = (".tsv", ".csv", ".xlsx", ".jsonl")

IsHeader = Callable[[list[str]], bool]


def _worksheets(path: Path) -> dict[str, list[SheetLine]]:
    import openpyxl

    files.note_input(path)
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of styles and extensions, which we do not read
        try:
            sheets = {}
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                sheets[sheet.title] = [
                    (number, ["" if value is None else str(value) for value in row])
                    for number, row in enumerate(sheet.iter_rows(values_only=True), 1)
                ]
        except Exception:  # a damaged workbook raises whatever its zip or XML parser does
            raise EmotkError(
                f"{path} cannot be read as an Excel workbook. Save it again as .xlsx or CSV."
            ) from None
    return sheets


def _read_workbook(path: Path, is_header: IsHeader, need: str) -> Sheet:
    found = {}
    for title, rows in _worksheets(path).items():
        for index, (_, cells) in enumerate(rows[:MAX_TITLE_LINES]):
            if (header := trimmed(cells)) and is_header(header):
                found[title] = Sheet.of(header, iter(rows[index + 1 :]), str(path))
                break
    if not found:
        raise NoHeaderError(f"{path} has no sheet with a header of {need}.")
    if len(found) > 1:
        raise EmotkError(f"{path} has a table on each of the sheets {some(found)}. Keep one.")
    return found.popitem()[1]


def _number_text(text: str) -> str:
    """pandas writes whole numbers as 3.0 once their column has a gap."""
    return text.removesuffix(".0")


def _json_cell(value: object) -> str:
    if isinstance(value, dict) and "path" in value:  # audio, as Hugging Face's datasets write it
        value = value["path"]
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _read_json_lines(path: Path, is_header: IsHeader, need: str) -> Sheet:
    objects = {}
    for number, line in read_lines(path):
        if line.strip():
            try:
                objects[number] = json.loads(line, parse_int=str, parse_float=_number_text)
            except (ValueError, RecursionError):
                objects[number] = None
            if not isinstance(objects[number], dict):
                raise EmotkError(
                    f"{path}, line {number}: not a JSON object. JSON Lines has one on each line."
                )
    header = list(dict.fromkeys(field for each in objects.values() for field in each))
    if not header or not is_header(header):
        raise NoHeaderError(f"{path} has no field {need}. It has {some(header, 12) or 'none'}.")
    rows = ((n, [_json_cell(each.get(field)) for field in header]) for n, each in objects.items())
    return Sheet.of(header, rows, str(path))


def open_sheet(path: Path, is_header: IsHeader, need: str) -> Sheet:
    """As `read_sheet`, for a file of any form, which its ending names."""
    ending = path.suffix.lower()
    if ending in (".xlsx", ".xlsm"):
        return _read_workbook(path, is_header, need)
    if ending in (".jsonl", ".ndjson", ".json"):
        return _read_json_lines(path, is_header, need)
    if ending in (".xls", ".ods", ".numbers", ".parquet"):
        raise EmotkError(f"{path} is in a form that emotk does not read. Save it as .xlsx or CSV.")
    return read_sheet(read_lines(path), str(path), is_header, need)
