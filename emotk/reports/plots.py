"""Saving figures, and those that commands draw alone: by phone and by speaker."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from emotk import files
from emotk.errors import EmotkError
from emotk.evaluation.results import Results
from emotk.features.warping import Distribution
from emotk.reports.comparison import phones_in

_MAX_NAMED_SPEAKERS = 40
_SPEAKERS_PER_COLUMN = 12
_LINE_STYLES = ("-", "--", ":", "-.")


def literal(text: str) -> str:
    """Keep a user's text from being set as mathematics."""
    return text.replace("$", r"\$")


def render(figure: Any, forms: Sequence[str]) -> dict[str, bytes]:
    """A figure's file in each form, with room for all its labels."""
    rendered = {}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        bounds = None if figure.get_layout_engine() else figure.get_tightbbox().padded(0.15)
        for form in forms:
            with io.BytesIO() as picture:
                figure.savefig(picture, format=form, dpi=130, bbox_inches=bounds)
                rendered[form] = picture.getvalue()
    return rendered


def save(figure: Figure, path: str) -> None:
    """Write a figure in the form that the path's ending names."""
    form = Path(path).suffix.lower()[1:]
    if form not in ("png", "pdf", "svg"):
        raise EmotkError(f"{path} must end in .png, .pdf or .svg.")
    with files.publish(path) as aside:
        aside.write_bytes(render(figure, [form])[form])


def accuracy_by_phone(results: Results) -> Figure:
    found = {phone for result in results.values() for phone in result["by_phone"]}
    phones = [phone for phone in phones_in(results) if phone in found]
    figure = Figure(figsize=(min(14, max(6, 0.45 * len(phones))), 4), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    width = 0.8 / len(results)
    for at, (name, result) in enumerate(results.items()):
        rows = [result["by_phone"].get(each, {"accuracy": 0, "too_few": True}) for each in phones]
        places = np.arange(len(phones)) + (at + 0.5) * width - 0.4
        colours = [(f"C{at % 10}", 0.3 if row["too_few"] else 1.0) for row in rows]
        axes.bar(places, [100 * row["accuracy"] for row in rows], width, color=colours)
        overall = 100 * result["accuracy"]
        axes.axhline(overall, color=f"C{at % 10}", linestyle="--", label=literal(name))
    axes.set_xticks(range(len(phones)), [literal(each) for each in phones])
    axes.set(ylabel="Frames right (%)", xlabel="Phone (pale: too few frames; dashed: all phones)")
    figure.legend(loc="outside upper center", ncols=len(results), frameon=False)
    return figure


def distributions(panels: Sequence[tuple[str, Mapping[str, Distribution]]]) -> Figure:
    """A panel for each title, with a density for each speaker."""
    figure = Figure(figsize=(5 * len(panels), 3.6))
    figure.subplots(1, len(panels))
    for axes, (title, speakers) in zip(figure.axes, panels, strict=True):
        low = min(np.interp(0.005, d.share_below(d.values), d.values) for d in speakers.values())
        high = max(np.interp(0.995, d.share_below(d.values), d.values) for d in speakers.values())
        edges = np.linspace(low, high if high > low else low + 1, 41)
        for at, each in enumerate(speakers.values()):
            density = np.diff(each.share_below(edges)) / np.diff(edges)
            style = _LINE_STYLES[at // 10 % len(_LINE_STYLES)]  # there are ten colours
            axes.plot((edges[1:] + edges[:-1]) / 2, density, style, linewidth=1)
        axes.set(xlabel=literal(title), ylabel="Density")
        axes.spines[["top", "right"]].set_visible(False)
    if len(panels[0][1]) <= _MAX_NAMED_SPEAKERS:
        figure.legend(
            figure.axes[0].lines,
            [literal(name) for name in panels[0][1]],
            loc="center left",
            bbox_to_anchor=(0.91, 0.5),
            ncols=math.ceil(len(panels[0][1]) / _SPEAKERS_PER_COLUMN),
            title="Speaker",
            frameon=False,
        )
    return figure
