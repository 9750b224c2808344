"""Figures of results."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from emotk import files
from emotk.errors import EmotkError
from emotk.evaluation.comparison import phones_in
from emotk.evaluation.results import Results
from emotk.features.warping import Distribution

_MOST_NAMED_SPEAKERS = 10
_MOST_NAMED_BARS = 30
_BLUE = "#3d7cb5"


def _literal(text: str) -> str:
    """Keep a user's text from being set as mathematics."""
    return text.replace("$", r"\$")


def rendered(figure: Figure, form: str) -> bytes:
    with io.BytesIO() as picture, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(picture, format=form, dpi=130)
        figure.set_layout_engine("none")  # it is laid out now, which is half the cost of a save
        return picture.getvalue()


def save(figure: Figure, path: str) -> None:
    ending = Path(path).suffix.lower()
    if ending not in (".png", ".pdf", ".svg"):
        raise EmotkError(f"{path} must end in .png, .pdf or .svg.")
    with files.publish(path) as aside:
        aside.write_bytes(rendered(figure, ending[1:]))


def _canvas(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def confusions(report: Mapping[str, Any]) -> Figure:
    counts, names = np.array(report["confusion"]), [_literal(each) for each in report["classes"]]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, axes = _canvas(min(12, 2.5 + 0.6 * len(names)), min(11, 1.8 + 0.45 * len(names)))
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in zip(*np.nonzero(counts), strict=True) if len(names) <= 20 else ():
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(
            column + 0.5,
            row + 0.5,
            f"{counts[row, column]}",
            ha="center",
            va="center",
            color=colour,
        )
    axes.set_xticks(np.arange(len(names)) + 0.5, names, rotation=35, ha="right")
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.set(xlabel="Decision", ylabel="Label (shaded by share of the row)", ylim=(len(names), 0))
    return figure


def bars(groups: Mapping[str, Mapping[str, Any]], key: str, title: str, overall: float) -> Figure:
    """A bar a group, from the lowest, with its size; the dashed line is the whole test."""
    names = sorted(groups, key=lambda name: groups[name][key])
    heights = [100 * groups[name][key] for name in names]
    if len(names) > _MOST_NAMED_BARS:
        figure, axes = _canvas(7, 3)
        axes.stairs(heights, fill=True, color=_BLUE)
        axes.set_xlabel(f"All {len(names):,}, from the lowest")
    else:
        figure, axes = _canvas(min(9, 3 + 0.5 * len(names)), 3.2)
        axes.bar(range(len(names)), heights, color=_BLUE)
        labels = [f"{_literal(name)} ({groups[name]['count']:,})" for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=40, ha="right")
    axes.axhline(100 * overall, color="0.2", linestyle="--", linewidth=1)
    axes.set(ylabel=title, ylim=(0, 100))
    return figure


def reliability(bins: Sequence[Mapping[str, float]]) -> Figure:
    claimed, right, share = (
        np.array([each[k] for each in bins]) for k in ("confidence", "accuracy", "share")
    )
    figure, axes = _canvas(4.4, 4)
    axes.plot([0, 1], [0, 1], color="0.5", linestyle="--", linewidth=1)
    axes.scatter(claimed, right, s=10 + 600 * share, color=_BLUE)
    axes.set(xlabel="Probability of the decision (area: share)", ylabel="Share that was right")
    return figure


def timeline(
    spans: Sequence[tuple[float, float, str, float]], classes: Sequence[str], seconds: float
) -> Figure:
    """Each span is a start, an end, a class and its score, which sets the shade."""
    figure, axes = _canvas(11, 1.2 + 0.35 * len(classes))
    unit, name = (60, "Minutes") if seconds > 600 else (1, "Seconds")
    for row, label in enumerate(classes):
        own = [each for each in spans if each[2] == label]
        colours = [(f"C{row % 10}", min(1.0, max(0.25, score))) for *_, score in own]
        places = [(start / unit, (end - start) / unit) for start, end, *_ in own]
        axes.broken_barh(places, (row - 0.4, 0.8), facecolors=colours)
    axes.set_yticks(range(len(classes)), [_literal(each) for each in classes])
    axes.set(
        xlabel=f"{name} (paler: less sure)",
        xlim=(0, seconds / unit),
        ylim=(len(classes) - 0.5, -0.5),
    )
    return figure


def accuracy_by_phone(results: Results) -> Figure:
    found = {phone for report in results.values() for phone in report["by_phone"]}
    phones = [phone for phone in phones_in(results) if phone in found]
    figure, axes = _canvas(min(14, max(6, 0.45 * len(phones))), 4)
    width = 0.8 / len(results)
    for at, (name, report) in enumerate(results.items()):
        rows = [report["by_phone"].get(each, {"accuracy": 0, "too_few": True}) for each in phones]
        places = np.arange(len(phones)) + (at + 0.5) * width - 0.4
        colours = [(f"C{at % 10}", 0.3 if row["too_few"] else 1.0) for row in rows]
        axes.bar(places, [100 * row["accuracy"] for row in rows], width, color=colours)
        overall = 100 * report["accuracy"]
        axes.axhline(overall, color=f"C{at % 10}", linestyle="--", label=_literal(name))
    axes.set_xticks(range(len(phones)), [_literal(each) for each in phones])
    axes.set(ylabel="Frames right (%)", xlabel="Phone (pale: too few frames; dashed: all phones)")
    figure.legend(loc="outside upper center", ncols=len(results), frameon=False)
    return figure


def distributions(panels: Sequence[tuple[str, Mapping[str, Distribution]]]) -> Figure:
    """A panel for each title, with a density for each speaker."""
    figure = Figure(figsize=(4.5 * len(panels) + 1, 3.6), layout="constrained")
    for axes, (title, speakers) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        low = min(np.interp(0.005, d.share_below(d.values), d.values) for d in speakers.values())
        high = max(np.interp(0.995, d.share_below(d.values), d.values) for d in speakers.values())
        edges = np.linspace(low, high if high > low else low + 1, 41)
        for name, each in speakers.items():
            density = np.diff(each.share_below(edges)) / np.diff(edges)
            axes.plot((edges[1:] + edges[:-1]) / 2, density, linewidth=1, label=_literal(name))
        axes.set(xlabel=_literal(title), ylabel="Density")
        axes.spines[["top", "right"]].set_visible(False)
    if len(panels[0][1]) <= _MOST_NAMED_SPEAKERS:
        lines, names = figure.axes[0].get_legend_handles_labels()
        figure.legend(lines, names, loc="outside right center", title="Speaker", frameon=False)
    return figure
