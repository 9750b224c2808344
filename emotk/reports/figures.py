"""The figures of a report. matplotlib is imported late, so that `--figures false` stays quick."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

from emotk.evaluation.results import Result
from emotk.reports.colours import BLUE, VERMILION, class_colours
from emotk.reports.grids import Estimate, Grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_PRINTED_CELLS = 400
_MAX_INCHES = 40
_DASHED: dict[str, Any] = {"color": "0.2", "linestyle": "--", "linewidth": 1}
_QUARTERS = (0, 0.25, 0.5, 0.75, 1)
_UNIT_SQUARE = {"xlim": (0, 1), "ylim": (0, 1), "xticks": _QUARTERS, "yticks": _QUARTERS}
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a label may hold `$`
    "axes.titley": 1,  # or the place of the title is searched for at each drawing
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "svg.hashsalt": "emotk",  # the same result gives the same page
}


def _panels(width: float, height: float, count: int = 1) -> list["Axes"]:
    """Axes side by side, of that many inches each. Labels overhang, and `render` makes room."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(min(1.25 * width * count, _MAX_INCHES), min(height, _MAX_INCHES)))
    return [figure.add_axes((at / count, 0, 0.8 / count, 1)) for at in range(count)]


def _label(axes: "Axes", x_label: str, y_label: str = "") -> None:
    """Label numeric axes at a fixed distance, which saves measuring the ticks for every form."""
    width, height = (size / axes.figure.dpi for size in axes.bbox.size)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_label_coords(0.5, -0.32 / height)
    axes.yaxis.set_label_coords(-0.5 / width, 0.5)


def heat_map(grid: Grid, shades: Sequence[Sequence[float]], **labels: str) -> "Axes":
    from matplotlib.colors import LinearSegmentedColormap

    rows, columns = len(grid.rows), len(grid.header) - 1
    is_printed = rows * columns <= _MAX_PRINTED_CELLS
    (axes,) = _panels((0.62 if is_printed else 0.2) * columns, (0.42 if is_printed else 0.2) * rows)
    colours = LinearSegmentedColormap.from_list("", [VERMILION, "white", BLUE])
    edges = ([at - 0.5 for at in range(count + 1)] for count in (columns, rows))
    axes.pcolormesh(*edges, shades, cmap=colours, vmin=-1, vmax=1)
    for row, column in product(range(rows), range(columns)) if is_printed else ():
        if not shades[row][column]:
            continue
        colour = "white" if abs(shades[row][column]) > 0.75 else "black"
        cell = grid.rows[row][column + 1]
        text = cell.parts()[0] if isinstance(cell, Estimate) else str(cell)
        axes.text(column, row, text, ha="center", va="center", color=colour, in_layout=False)
    axes.set_xticks(
        range(columns), grid.header[1:], rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.set_yticks(range(rows), [str(row[0]) for row in grid.rows])
    axes.set(ylim=(rows - 0.5, -0.5), **labels)
    return axes


def bars(
    grid: Grid, column: int, guide: float, guide_name: str, colours: Sequence[str] = (BLUE,)
) -> "Axes":
    """A bar for each row of a column of shares, and a dashed line at `guide`."""
    (axes,) = _panels(3, 0.2 + 0.24 * len(grid.rows))
    estimates = [cell for row in grid.rows if isinstance(cell := row[column], Estimate)]
    places = range(len(estimates))
    axes.hlines(places, 0, [100 * each.value for each in estimates], colours, linewidth=12)
    lows, highs = ([100 * e.limits[end] if e.limits else 0 for e in estimates] for end in (0, 1))
    axes.hlines(places, lows, highs, "black")
    axes.axvline(100 * guide, **_DASHED)
    axes.set(xlim=(0, 100), xticks=range(0, 101, 25), ylim=(len(places) - 0.5, -0.5), yticks=[])
    for at, row in enumerate(grid.rows):  # texts are drawn several times faster than ticks
        axes.text(-2, at, str(row[0]), ha="right", va="center")
    _label(axes, f"{grid.header[column]} (%); dashed: {guide_name}")
    return axes


def precision_and_recall(result: Result) -> "Axes":
    (axes,) = _panels(3.4, 3.4)
    detectors, colours = result["detection"]["classes"], class_colours(result["classes"])
    for at, (name, each) in enumerate(detectors.items()):
        recall, precision = zip([0, each["curve"][0][1]], *each["curve"], strict=True)
        style = ("-", "-.", ":")[at // 10 % 3]  # there are ten colours
        axes.plot(recall, precision, style, color=colours[name], clip_on=False)
    names = [f"{name}: AUC {each['auc']:.3f}" for name, each in detectors.items()]
    axes.legend(axes.lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.set(**_UNIT_SQUARE)
    _label(axes, "Recall", "Precision")
    return axes


def _scatter(axes: "Axes", points: Any, areas: Any, low: float, high: float) -> None:
    """Points in a square, with a dashed diagonal."""
    x, y = zip(*points, strict=True)
    axes.scatter(x, y, areas, BLUE, alpha=0.55, linewidths=0, clip_on=False)
    axes.plot((low, high), (low, high), **_DASHED)
    axes.set(xlim=(low, high), ylim=(low, high))


def reliability(result: Result) -> "Axes":
    (axes,), bins = _panels(3.4, 3.4), result["reliability"]
    points = [(each["confidence"], each["accuracy"]) for each in bins]
    _scatter(axes, points, [12 + 360 * each["share"] for each in bins], 0, 1)
    axes.set(**_UNIT_SQUARE)
    _label(axes, "Top probability (dashed: perfect calibration)", "Accuracy")
    return axes


def ratings(result: Result) -> "Axes":
    panels = _panels(3.4, 3.4, len(result["targets"]))
    for axes, (name, figures) in zip(panels, result["targets"].items(), strict=True):
        points, title = result["points"][name], f"{name}: CCC {figures['ccc']:.3f}"
        if len(points) < figures["count"]:
            title += f" ({len(points):,} of {figures['count']:,} drawn)"
        low, high = min(map(min, points)), max(map(max, points))
        margin = 0.05 * (high - low) or 1
        _scatter(axes, points, 10, low - margin, high + margin)
        axes.set_title(title, fontsize="medium")
        _label(axes, "Rating (dashed: perfect agreement)", "Prediction")
    return panels[0]


def render(draw: Callable[[], "Axes"], forms: Sequence[str]) -> dict[str, bytes]:
    """Draw a figure once, and give it in each of `forms`: png, pdf or svg."""
    import matplotlib

    from emotk.reports import plots

    with matplotlib.rc_context(_STYLE):
        return plots.render(draw().figure, forms)
