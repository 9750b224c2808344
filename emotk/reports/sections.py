"""The sections of a report's page: a table, a figure, or both."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from emotk.evaluation.results import Result, Results, is_of_ratings
from emotk.reports import breakdowns, comparison, figures
from emotk.reports.colours import class_colours
from emotk.reports.grids import Estimate, Grid

_MAX_BARS = 200
_STRONGEST_CUES = 4
_FULL_SHADE_D = 2.5


@dataclass(frozen=True)
class Section:
    heading: str
    grid: Grid | None = None
    draw: Callable[[], Any] | None = None
    """Draws the section's figure, if it has one."""
    caption: str = ""
    shades: Sequence[Sequence[float]] = ()
    """The colour of each number in the table, from -1 (orange) through 0 (white) to 1 (blue)."""
    findings: Sequence[tuple[str, str]] = ()


def _confusions(result: Result) -> Section:
    grid = breakdowns.confusions(result)
    shades = [[count / max(sum(row), 1) for count in row] for row in result["confusion"]]
    draw = partial(figures.heat_map, grid, shades, xlabel="Decision", ylabel="Label")
    caption = "A row for each label and a column for each decision, shaded by share of the row."
    return Section("Confusions", grid, draw, caption, shades)


def _classes(result: Result) -> Section:
    grid, colours = breakdowns.classes(result), class_colours(result["classes"])
    own = [colours[name] for name in result["per_class"]]
    draw = partial(figures.bars, grid, 3, result["uar"], "the average", own)
    return Section("Recall by class", grid, draw)


def _speakers(result: Result) -> Section:
    ranked = sorted(result["by_speaker"].items(), key=lambda pair: pair[1]["uar"])
    caption = "From the lowest."
    if len(ranked) > _MAX_BARS:
        caption = f"The lowest {_MAX_BARS} of {len(ranked):,}."
    grid = breakdowns.parts({"by_speaker": dict(ranked[:_MAX_BARS])}, "Speaker")
    draw = partial(figures.bars, grid, 3, result["uar"], "the whole test")
    return Section("Recall by speaker", grid, draw, caption)


def _strongest(effects: Result) -> str:
    """The largest effects whose intervals leave out zero."""
    clear = {cue: e["d"] for cue, e in effects.items() if math.prod(e["interval"]["d"]) > 0}
    cues = sorted(clear, key=lambda cue: -abs(clear[cue]))[:_STRONGEST_CUES]
    names = {cue: cue if cue.isupper() else cue.lower() for cue in cues}
    words = [f"{'higher' if clear[cue] > 0 else 'lower'} {names[cue]}" for cue in cues]
    return ", ".join(words) or "no clear cue"


def _cues(result: Result) -> Section:
    grid = breakdowns.cues(result)
    sizes = [[e.value if isinstance(e, Estimate) else 0 for e in row[1:]] for row in grid.rows]
    shades = [[max(-1, min(1, d / _FULL_SHADE_D)) for d in row] for row in sizes]
    findings = [(name, _strongest(each)) for name, each in result["cues"]["classes"].items()]
    caption = "Blue is higher than in the other classes, and orange is lower."
    draw = partial(figures.heat_map, grid, shades)
    return Section("What drives a class", grid, draw, caption, shades, findings)


def _robustness(main: Result, conditions: Results) -> Section:
    is_listed = any(name.casefold() == "clean" for name in conditions)
    grid = comparison.conditions(conditions if is_listed else {"clean": main, **conditions})
    draw = None
    if not is_of_ratings(main):
        draw = partial(figures.bars, grid, 1, main["random_equal_priors"]["uar"], "guessing")
    return Section("Robustness", grid, draw, "The same test, with its audio degraded.")


def _groups(result: Result) -> Iterator[Section]:
    for column in result.get("by") or ():
        grid, draw = breakdowns.groups(result, column), None
        if not is_of_ratings(result) and len(grid.rows) <= _MAX_BARS:
            draw = partial(figures.bars, grid, 4, result["uar"], "the whole test")
        heading = "Recall by speaker" if draw and column == "speaker" else f"By {column}"
        yield Section(heading, grid, draw)


def sections(results: Results, conditions: Results) -> Iterator[Section]:
    """All the systems in one table, and then the first in full."""
    main = comparison.first(results)
    if len(results) > 1 or main.get("against"):
        yield Section("Systems", comparison.intervals(results))
    if conditions:
        yield _robustness(main, conditions)
    if is_of_ratings(main):
        draw = partial(figures.ratings, main)
        yield Section("Ratings and predictions", breakdowns.targets(main), draw)
        yield from _groups(main)
        return
    yield _confusions(main)
    yield _classes(main)
    if main.get("detection"):
        draw = partial(figures.precision_and_recall, main)
        caption = "Each class against the rest, as its threshold falls."
        yield Section("Precision and recall", breakdowns.thresholds(main), draw, caption)
    if len(main["by_speaker"]) > 1 and "speaker" not in (main.get("by") or ()):
        yield _speakers(main)
    yield from _groups(main)
    if main["by_phone"]:
        grid = replace(breakdowns.parts(main, "Phone"), note="Counts are of frames.")
        draw = partial(figures.bars, grid, 2, main["accuracy"], "all phones")
        yield Section("Accuracy by phone", grid, draw)
    if main.get("cues") and main["cues"]["classes"]:
        yield _cues(main)
    if main.get("reliability"):
        caption = "Decisions in ten bins of probability. A larger dot holds more of them."
        yield Section("Reliability", None, partial(figures.reliability, main), caption)
