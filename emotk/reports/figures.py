"""The sections of a report as figures for a paper. Labels may overhang: `save` makes room."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from emotk.reports.colours import BLUE, VERMILION
from emotk.reports.grids import Cell, Estimate, Grid
from emotk.reports.plots import literal
from emotk.reports.sections import Bars, Chart, Section

_MOST_PRINTED_CELLS = 400
_MOST_INCHES = 40
_DASHED = {"color": "0.2", "linestyle": "--", "linewidth": 1}


def _axes(width: float, height: float, panels: int = 1) -> list[Axes]:
    """Axes side by side, of that many inches each."""
    figure = Figure(figsize=(min(1.25 * width * panels, _MOST_INCHES), min(height, _MOST_INCHES)))
    made = [figure.add_axes((at / panels, 0, 0.8 / panels, 1)) for at in range(panels)]
    for axes in made:
        axes.spines[["top", "right"]].set_visible(False)
    return made


def _name_rows(axes: Axes, grid: Grid) -> None:
    axes.set_yticks(range(len(grid.rows)), [literal(str(row[0])) for row in grid.rows])
    axes.set_ylim(len(grid.rows) - 0.5, -0.5)


def _value(cell: Cell) -> str:
    return cell.parts()[0] if isinstance(cell, Estimate) else str(cell)


def _heat_map(grid: Grid, shades: list[list[float]]) -> Axes:
    rows, columns = len(grid.rows), len(grid.header) - 1
    is_printed = rows * columns <= _MOST_PRINTED_CELLS
    (axes,) = _axes((0.62 if is_printed else 0.2) * columns, (0.42 if is_printed else 0.2) * rows)
    colours = LinearSegmentedColormap.from_list("", [VERMILION, "white", BLUE])
    edges = (np.arange(count + 1) - 0.5 for count in (columns, rows))
    axes.pcolormesh(*edges, shades, cmap=colours, vmin=-1, vmax=1)
    for row, column in np.argwhere(shades).tolist() if is_printed else ():
        colour = "white" if abs(shades[row][column]) > 0.75 else "black"
        text = _value(grid.rows[row][column + 1])
        axes.text(column, row, text, ha="center", va="center", color=colour, in_layout=False)
    names = [literal(each) for each in grid.header[1:]]
    axes.set_xticks(range(columns), names, rotation=45, ha="right", rotation_mode="anchor")
    _name_rows(axes, grid)
    if " / " in grid.header[0]:
        axes.set(ylabel="Label", xlabel="Decision")
    return axes


def _bars(grid: Grid, bars: Bars) -> Axes:
    (axes,) = _axes(4, 0.3 + 0.24 * len(grid.rows))
    estimates = [cell for row in grid.rows if isinstance(cell := row[bars.column], Estimate)]
    values = [100 * each.value for each in estimates]
    axes.barh(range(len(values)), values, color=bars.colours or BLUE)
    for at, each in enumerate(estimates):
        if each.limits:
            axes.plot(100 * np.array(each.limits), [at, at], color="black", linewidth=1.5)
    axes.axvline(100 * bars.guide, **_DASHED)  # type: ignore[arg-type]
    axes.set(xlim=(0, 100), xlabel=f"{grid.header[bars.column]} (%); dashed: {bars.guide_name}")
    _name_rows(axes, grid)
    return axes


def _chart(chart: Chart) -> Axes:
    """Curves share a panel; each set of points has its own."""
    are_curves = not any(each.areas for each in chart.series)
    panels = _axes(3.4, 3.4, 1 if are_curves else len(chart.series))
    curves = []
    for at, series in enumerate(chart.series):
        axes, ends = panels[0 if are_curves else at], (series.ticks[0], series.ticks[-1])
        x, y = np.reshape(series.points, (-1, 2)).T
        if are_curves:
            style = ("-", "-.", ":")[at // 10 % 3]
            curves += axes.plot(x, y, style, color=series.colour, clip_on=False)
        else:
            areas = 0.6 * np.array(series.areas)
            axes.scatter(x, y, areas, series.colour, alpha=0.55, linewidths=0, clip_on=False)
            axes.plot(ends, series.guide, **_DASHED)  # type: ignore[arg-type]
            axes.set_title(literal(series.name), fontsize="medium")
        x_label = chart.x_label + f" (dashed: {chart.guide_name})" * (not are_curves)
        axes.set(xlim=ends, ylim=ends, xlabel=x_label, ylabel=chart.y_label)
    if curves:
        names = [literal(each.name) for each in chart.series]
        panels[0].legend(curves, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return panels[0]


def draw(section: Section) -> Figure:
    """The chart, bars or shaded table of a section."""
    grid = section.grid or Grid([], [])
    if section.chart:
        axes = _chart(section.chart)
    elif section.bars:
        axes = _bars(grid, section.bars)
    else:
        axes = _heat_map(grid, [[*row] for row in section.shades])
    assert isinstance(axes.figure, Figure)
    return axes.figure
