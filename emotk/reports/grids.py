"""Tables of metrics, and their text as Markdown, CSV and LaTeX. Users' names stay text in each."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from emotk.tables.text.names import escape_cell


@dataclass(frozen=True)
class Estimate:
    value: float
    limits: Sequence[float] = ()
    """The limits of its 95% interval, if it has one."""
    is_share: bool = False
    """A share may be shown in percent."""
    form: str = ".3f"

    @staticmethod
    def of(figures: Mapping[str, Any], key: str, **style: Any) -> "Estimate":
        """A metric of a result, with its interval if it has one."""
        return Estimate(figures[key], (figures.get("interval") or {}).get(key, ()), **style)

    def parts(self, percent: bool = False) -> list[str]:
        """The value, then any limits."""
        numbers = (self.value, *self.limits)
        if percent and self.is_share:
            return [format(100 * each, self.form.replace("3", "1")) for each in numbers]
        return [format(each, self.form) for each in numbers]


Cell = str | int | Estimate


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    names: int = 1
    """How many columns, from the left, name the row. The others are set to the right."""
    note: str = ""


def format_cell(cell: Cell) -> str:
    if isinstance(cell, Estimate):
        value, *limits = cell.parts()
        return f"{value} [{', '.join(limits)}]" if limits else value
    return f"{cell:,}" if isinstance(cell, int) else cell


def escape_markdown(text: str) -> str:
    """Keep a user's text from being read as Markdown or HTML."""
    return re.sub(r"([\\|<\[`])", r"\\\1", text)


def as_markdown(grid: Grid) -> str:
    """Aligned, so that it reads well on a terminal too."""
    cells = [
        [escape_markdown(cell) if isinstance(cell, str) else format_cell(cell) for cell in row]
        for row in (grid.header, *grid.rows)
    ]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    left, right = widths[: grid.names], widths[grid.names :]
    rule = [*("-" * width for width in left), *("-" * (width - 1) + ":" for width in right)]
    lines = [
        [*map(str.ljust, row, left), *map(str.rjust, row[grid.names :], right)]
        for row in (cells[0], rule, *cells[1:])
    ]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join(filter(None, [table, escape_markdown(grid.note).replace("*", r"\*")]))


def as_csv(grid: Grid) -> str:
    """The limits of an interval get columns of their own, and there is no note."""
    columns: list[Sequence[str]] = []
    for heading, *cells in zip(grid.header, *grid.rows, strict=True):
        parts = [
            each.parts() if isinstance(each, Estimate) else [escape_cell(str(each))]
            for each in cells
        ]
        for at, suffix in enumerate(["", " low", " high"][: max(map(len, parts), default=1)]):
            values = (each[at] if at < len(each) else "" for each in parts)
            columns.append([escape_cell(f"{heading}{suffix}"), *values])
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue().removesuffix("\n")


_LATEX = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        # After the \\ that ends a row, a bare [ or * would be read as its argument.
        **{mark: f"{{{mark}}}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
    }
)


def as_latex(grid: Grid) -> str:
    """A tabular that needs no package."""

    def escaped(cell: Cell) -> str:
        text = format_cell(cell)
        return text.translate(_LATEX) if isinstance(cell, str) else text.replace("-", "$-$")

    header, *rows = (" & ".join(map(escaped, row)) + r" \\" for row in (grid.header, *grid.rows))
    columns = "l" * grid.names + "r" * (len(grid.header) - grid.names)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline"]
    lines += [*rows, r"\hline", r"\end{tabular}"]
    if grid.note:
        lines.append(f"% {' '.join(grid.note.split())}")
    return "\n".join(lines)


FORMATS = {"markdown": as_markdown, "csv": as_csv, "latex": as_latex}
