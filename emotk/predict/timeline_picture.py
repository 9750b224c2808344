"""The picture of a timeline: for each talker, a waveform over the scores of their speech."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, MultipleLocator

from emotk.arrays import Floats
from emotk.predict.timeline import Row, Talker, Timeline, by_talker
from emotk.reports.colours import class_colours
from emotk.reports.plots import literal

MOST_LANES = 12
_SURE = 0.5
_INK, _FAINT = "#222222", "#c8c8c8"
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)
_MOST_TICKS, _LONGEST_NAME, _LONGEST_TITLE = 12, 60, 110


def _shortened(text: str, most: int) -> str:
    return literal(text if len(text) <= most else "..." + text[3 - most :])


def _clock(seconds: float, _position: int) -> str:
    minutes, second = divmod(round(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def _draw_boxes(axes: Axes, rows: Sequence[Row], lows: Floats, highs: Floats, colour: str) -> None:
    corners = [
        [(row.start, low), (row.start, high), (row.end, high), (row.end, low)]
        for row, low, high in zip(rows, lows, highs, strict=True)
    ]
    axes.add_collection(PolyCollection(corners, facecolors=colour, linewidths=0))


def _draw_waveform(
    axes: Axes, timeline: Timeline, talker: Talker, rows: Sequence[Row], colours: Mapping[str, str]
) -> None:
    """Each row's part takes the colour of its label, and all else is faint."""
    times, peaks = [0.0], [0.0]
    for each in timeline.waveforms:
        if each.speaker == talker.speaker and (talker.channel or 0) < each.peaks.shape[1]:
            own = (
                each.peaks.max(axis=1) if talker.channel is None else each.peaks[:, talker.channel]
            )
            times += [each.start, *np.linspace(each.start, each.end, len(own)), each.end]
            peaks += [0.0, *own, 0.0]
    order = np.argsort(times, kind="stable")
    at, height = np.array(times)[order], np.array(peaks)[order] / max(*peaks, 1e-9)
    axes.fill_between(at, -height, height, color=_FAINT, linewidth=0)
    for label in dict.fromkeys(row.label for row in rows):
        inside = np.zeros(len(at), bool)
        for row in (row for row in rows if row.label == label):
            inside[slice(*np.searchsorted(at, [row.start, row.end]))] = True
        colour = colours.get(label, _INK)
        axes.fill_between(at, -height, height, inside.tolist(), color=colour, linewidth=0)
    axes.set(ylim=(-1.05, 1.05), yticks=[])
    axes.tick_params(bottom=False)
    axes.spines[:].set_visible(False)


def _draw_probabilities(axes: Axes, rows: Sequence[Row], colours: Mapping[str, str]) -> None:
    """Stacked to a height of 1. A regression's outputs are clipped and scaled to fit."""
    values = np.array([[row.scores[name] for name in colours] for row in rows]).clip(1e-9)
    values = values.reshape(len(rows), len(colours))
    tops = np.cumsum(values / values.sum(axis=1, keepdims=True), axis=1)
    bottoms = np.column_stack([np.zeros(len(rows)), tops[:, :-1]])
    for at, colour in enumerate(colours.values()):
        _draw_boxes(axes, rows, bottoms[:, at], tops[:, at], colour)
    axes.set(ylim=(0, 1.2), yticks=[0, 0.5, 1], ylabel="probability")
    axes.spines["left"].set_bounds(0, 1)


def _draw_ratings(axes: Axes, rows: Sequence[Row], colours: Mapping[str, str]) -> None:
    starts, ends = [row.start for row in rows], [row.end for row in rows]
    for name, colour in colours.items():
        axes.hlines([row.scores[name] for row in rows], starts, ends, colors=colour, linewidth=3)
    axes.set_ylabel("rating")
    axes.margins(y=0.25)
    axes.yaxis.set_major_locator(MaxNLocator(4))


def _mark_doubts(axes: Axes, rows: Sequence[Row], is_ratings: bool) -> list[Line2D]:
    """Give the legend's entries for the marks that were drawn."""
    noted = [row for row in rows if row.note]
    unsure = [row for row in rows if not (is_ratings or row.note) and row.scores[row.label] < _SURE]
    marks = []
    for own, marker, meaning in (
        (unsure, "$?$", f"no class reaches {_SURE}"),
        (noted, "x", "doubtful audio: see the row's note"),
    ):
        if own:
            marks += axes.plot(
                [(row.start + row.end) / 2 for row in own],
                [0.93] * len(own),
                transform=axes.get_xaxis_transform(),
                linestyle="",
                marker=marker,
                markersize=5,
                markeredgewidth=1 if marker == "x" else 0.3,
                color=_INK,
                label=meaning,
            )
    return marks


def draw_timeline(timeline: Timeline, classes: Sequence[str], is_ratings: bool) -> Figure:
    """Of more than MOST_LANES talkers, those who speak most are drawn."""
    lanes = {t: [row for row in rows if row.scores] for t, rows in by_talker(timeline.rows).items()}
    drawn = sorted(lanes, key=lambda t: -sum(row.speech_seconds for row in lanes[t]))[:MOST_LANES]
    title = _shortened(timeline.recording, _LONGEST_TITLE)
    if len(drawn) < len(lanes):
        title += f" ({len(drawn)} of {len(lanes)} talkers)"
    colours = {name: class_colours(classes)[name] for name in classes}
    figure = Figure(figsize=(12, 1.2 + 1.9 * len(drawn)), layout="constrained")
    figure.suptitle(title, fontweight="bold")
    grid = figure.subplots(2 * len(drawn), sharex=True, height_ratios=[1, 1.3] * len(drawn))
    marks: dict[object, Line2D] = {}
    talkers = [talker for talker in lanes if talker in drawn]
    for talker, above, below in zip(talkers, grid[::2], grid[1::2], strict=True):
        rows = lanes[talker]
        speech = f"{sum(row.speech_seconds for row in rows):,.0f} s of speech"
        name = _shortened(str(talker), _LONGEST_NAME)
        above.set_title(f"{name}: {speech}" if name else speech, loc="left", fontsize=10)
        _draw_waveform(above, timeline, talker, rows, colours)
        if below is not grid[1]:
            below.sharey(grid[1])
        (_draw_ratings if is_ratings else _draw_probabilities)(below, rows, colours)
        below.spines[["top", "right"]].set_visible(False)
        marks |= {each.get_label(): each for each in _mark_doubts(below, rows, is_ratings)}
    step = next(
        (s for s in _TICK_SECONDS if timeline.seconds / s <= _MOST_TICKS), _TICK_SECONDS[-1]
    )
    grid[-1].xaxis.set_major_locator(MultipleLocator(step))
    grid[-1].xaxis.set_major_formatter(_clock)
    unit = "minutes:seconds" if timeline.seconds < 3600 else "hours:minutes:seconds"
    grid[-1].set(xlim=(0, timeline.seconds), xlabel=f"time ({unit})")
    figure.legend(
        [*(Patch(color=colour) for colour in colours.values()), *marks.values()],
        [*(_shortened(name, _LONGEST_NAME // 2) for name in classes), *map(str, marks)],
        loc="outside lower center",
        ncols=min(6, len(classes) + len(marks)),
        frameon=False,
    )
    return figure
