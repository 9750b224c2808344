"""The sections of a report, described once for both the page and the figures."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from emotk.evaluation.results import Report, Results, is_of_ratings
from emotk.reports import breakdowns, comparison
from emotk.reports.colours import BLUE, class_colours
from emotk.reports.grids import Estimate, Grid

_MOST_BARS = 200
_STRONGEST_CUES = 4
_FULL_SHADE_D = 2.5
_SHARES = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True)
class Bars:
    """A bar for each row of a table."""

    column: int
    guide: float
    """Where a dashed line crosses the bars."""
    guide_name: str
    colours: Sequence[str] = ()


@dataclass(frozen=True)
class Series:
    """A curve, or points, in a square with the same ticks on both axes."""

    name: str
    colour: str
    points: Sequence[Sequence[float]]
    ticks: Sequence[float]
    guide: tuple[float, float]
    """The heights of a dashed line at the two ends of the axis."""
    areas: Sequence[float] = ()
    """Those of the points, in square pixels. A curve has none."""


@dataclass(frozen=True)
class Chart:
    x_label: str
    y_label: str
    guide_name: str
    series: Sequence[Series]


@dataclass(frozen=True)
class Section:
    heading: str
    caption: str = ""
    grid: Grid | None = None
    bars: Bars | None = None
    shades: Sequence[Sequence[float]] = ()
    """For each figure of the table, from -1 (orange) through 0 (white) to 1 (blue)."""
    chart: Chart | None = None
    findings: Sequence[tuple[str, str]] = ()


def _confusions(report: Report) -> Section:
    shades = [[count / max(sum(row), 1) for count in row] for row in report["confusion"]]
    caption = "A row for each label and a column for each decision, shaded by share of the row."
    return Section("Confusions", caption, breakdowns.confusions(report), shades=shades)


def _classes(report: Report) -> Section:
    colours = class_colours(report["classes"])
    own = [colours.get(name, BLUE) for name in report["per_class"]]
    bars = Bars(3, report["uar"], "the average recall", own)
    return Section("Recall by class", grid=breakdowns.classes(report), bars=bars)


def _speakers(report: Report) -> Section:
    ranked = sorted(report["by_speaker"].items(), key=lambda pair: pair[1]["uar"])
    caption = "From the lowest."
    if len(ranked) > _MOST_BARS:
        caption = f"The lowest {_MOST_BARS} of {len(ranked):,}."
    grid = breakdowns.parts({"by_speaker": dict(ranked[:_MOST_BARS])}, "Speaker")
    return Section("Recall by speaker", caption, grid, Bars(3, report["uar"], "the whole test"))


def _precision_and_recall(report: Report) -> Section:
    found, colours = report["detection"]["classes"], class_colours(report["classes"])
    series = []
    for name, each in found.items():
        chance = report["per_class"].get(name, {"count": 0})["count"] / report["count"]
        title, colour = f"{name}: AUC {each['auc']:.3f}", colours.get(name, BLUE)
        points = [[0, first[1]] for first in each["curve"][:1]] + each["curve"]
        series.append(Series(title, colour, points, _SHARES, (chance, chance)))
    chart = Chart("Recall", "Precision", "the precision of guessing", series)
    caption = "Each class against the rest, as its threshold falls."
    return Section("Precision and recall", caption, breakdowns.thresholds(report), chart=chart)


def _reliability(report: Report) -> Section:
    points = [(each["confidence"], each["accuracy"]) for each in report["reliability"]]
    areas = [20 + 600 * max(each["share"], 0) for each in report["reliability"]]
    series = Series("", BLUE, points, _SHARES, (0, 1), areas)
    chart = Chart("Top probability", "Share that was right", "honest probabilities", [series])
    caption = "Decisions in ten bins of probability. A larger dot holds more of them."
    return Section("Reliability", caption, chart=chart)


def _strongest(effects: Report) -> str:
    """The largest effects whose intervals leave out zero."""
    clear = {cue: e["d"] for cue, e in effects.items() if math.prod(e["interval"]["d"]) > 0}
    cues = sorted(clear, key=lambda cue: -abs(clear[cue]))[:_STRONGEST_CUES]
    words = [
        f"{'higher' if clear[cue] > 0 else 'lower'} {cue if cue.isupper() else cue.lower()}"
        for cue in cues
    ]
    return ", ".join(words) or "no clear cue"


def _cues(report: Report) -> Section:
    grid = breakdowns.cues(report)
    sizes = [[e.value if isinstance(e, Estimate) else 0 for e in row[1:]] for row in grid.rows]
    shades = [[max(-1, min(1, d / _FULL_SHADE_D)) for d in row] for row in sizes]
    findings = [(name, _strongest(each)) for name, each in report["cues"]["classes"].items()]
    caption = "Blue is higher than in the other classes, and orange is lower."
    return Section("What drives a class", caption, grid, shades=shades, findings=findings)


def _ticks(low: float, high: float) -> list[float]:
    """Three to seven round numbers that span a range."""
    rough = max((high - low) / 5, 1e-6 * abs(high), 1e-12) if high > low else 1
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * each for each in (1, 2, 5, 10, 20) if power * each >= rough)
    first, last = math.floor(low / step), math.ceil(high / step)
    return [step * at for at in range(first, max(last, first + 1) + 1)]


def _scatter(report: Report) -> Section:
    series = []
    for name, figures in report["targets"].items():
        points = report["points"].get(name, [])
        values = [value for point in points for value in point] or [0]
        ticks, title = _ticks(min(values), max(values)), f"{name}: CCC {figures['ccc']:.3f}"
        if len(points) < figures["count"]:
            title += f" ({len(points):,} of {figures['count']:,} drawn)"
        series.append(Series(title, BLUE, points, ticks, (ticks[0], ticks[-1]), [16] * len(points)))
    chart = Chart("Rating", "Prediction", "perfect agreement", series)
    return Section("Ratings and predictions", "", breakdowns.targets(report), chart=chart)


def _robustness(main: Report, conditions: Results) -> Section:
    is_listed = any(name.casefold() == "clean" for name in conditions)
    grid = comparison.conditions(conditions if is_listed else {"clean": main, **conditions})
    bars = None
    if not is_of_ratings(main):
        bars = Bars(1, main["random_equal_priors"]["uar"], "guessing")
    return Section("Robustness", "The same test, with its audio degraded.", grid, bars)


def _groups(report: Report) -> Iterator[Section]:
    for column in report.get("by") or ():
        bars = None if is_of_ratings(report) else Bars(4, report["uar"], "the whole test")
        yield Section(f"By {column}", grid=breakdowns.groups(report, column), bars=bars)


def sections(results: Results, conditions: Results) -> Iterator[Section]:
    """All the systems in one table, and then the first in full."""
    main = comparison.first(results)
    if len(results) > 1 or main.get("against"):
        yield Section("Systems", grid=comparison.intervals(results))
    if conditions:
        yield _robustness(main, conditions)
    if is_of_ratings(main):
        yield _scatter(main)
        yield from _groups(main)
        return
    yield _confusions(main)
    yield _classes(main)
    if main.get("detection"):
        yield _precision_and_recall(main)
    if len(main["by_speaker"]) > 1 and "speaker" not in (main.get("by") or ()):
        yield _speakers(main)
    yield from _groups(main)
    if main["by_phone"]:
        grid = replace(breakdowns.parts(main, "Phone"), note="Counts are of frames.")
        yield Section("Accuracy by phone", grid=grid, bars=Bars(2, main["accuracy"], "all phones"))
    if main.get("cues") and main["cues"]["classes"]:
        yield _cues(main)
    if main.get("reliability"):
        yield _reliability(main)
