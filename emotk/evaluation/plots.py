"""Figures for Sethu's experiments."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from emotk.evaluation.comparison import Results, phones_in
from emotk.features.warping import Distribution

_MOST_NAMED_SPEAKERS = 10


def _literal(text: str) -> str:
    """Keep a user's text from being set as mathematics."""
    return text.replace("$", r"\$")


def accuracy_by_phone(results: Results) -> Figure:
    found = {phone for report in results.values() for phone in report["by_phone"]}
    phones = [phone for phone in phones_in(results) if phone in found]
    figure = Figure(figsize=(max(6, 0.5 * len(phones)), 4), layout="constrained")
    axes = figure.subplots()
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
    axes.spines[["top", "right"]].set_visible(False)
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
