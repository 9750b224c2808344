"""Several results side by side."""

from collections.abc import Callable, Mapping
from typing import Any

from emotk.errors import EmotkError
from emotk.evaluation.results import Result, Results, is_of_ratings
from emotk.phones.alphabets import SETHU_CLASSES
from emotk.reports import breakdowns
from emotk.reports.breakdowns import AGREEMENT, share
from emotk.reports.grids import Cell, Estimate, Grid


def first(results: Results) -> Result:
    return next(iter(results.values()))


def best(results: Results) -> str:
    """The name with the highest average recall or mean CCC; the first of those that tie."""
    key = "ccc" if is_of_ratings(first(results)) else "uar"
    return max(results, key=lambda name: results[name][key])


def systems(results: Results) -> Grid:
    """The table of Neiberg's paper."""
    if is_of_ratings(first(results)):
        return intervals(results)
    rows: list[list[Cell]] = [
        [name, *(share(each[key]) for key in ("accuracy", "uar", "f1")), each["protocol"]]
        for name, each in results.items()
    ]
    return Grid(["Classifier", "Acc.", "A. Rec.", "f1", "Protocol"], rows)


def _difference(result: Result, results: Results, target: str = "") -> list[Cell]:
    """A paired difference and the other system's name, taken from `results` if it is there."""
    other = result.get("against")
    figures = other and (other["targets"].get(target) if target else other)
    if not other or not figures:
        return ["", ""]
    checksum = other.get("scores", "")
    names = (name for name, each in results.items() if each.get("scores") == checksum)
    difference = Estimate.of(figures, "ccc" if target else "uar", is_share=not target, form="+.3f")
    return [difference, next(names, other["name"])]


def intervals(results: Results) -> Grid:
    """Each system with its intervals, and its paired difference if it was compared."""
    of_ratings = is_of_ratings(first(results))
    is_paired = any(each.get("against") for each in results.values())
    rows: list[list[Cell]] = []
    for name, each in results.items():
        if of_ratings:
            lines = {
                target: [name, target, *(Estimate.of(figures, key) for key in AGREEMENT)]
                for target, figures in each["targets"].items()
            }
        else:
            recalls = (Estimate.of(each, key, is_share=True) for key in ("uar", "accuracy"))
            lines = {"": [name, *recalls, share(each["macro_f1"])]}
        for target, cells in lines.items():
            paired = _difference(each, results, target) if is_paired else []
            rows.append([*cells, *paired, each["protocol"]])
    figures = ["Average recall", "Accuracy", "Macro F1"]
    figures = ["Rating", *AGREEMENT.values()] if of_ratings else figures
    note = "In brackets: 95% intervals."
    if is_paired:
        figures += ["Difference", "From"]
        measure = "CCC" if of_ratings else "average recall"
        note += f" A difference is in {measure}, and its interval is paired."
    return Grid(["System", *figures, "Protocol"], rows, 2 if of_ratings else 1, note)


def conditions(results: Results) -> Grid:
    """One system under several conditions."""
    if is_of_ratings(first(results)):
        grid = intervals(results)
        return Grid(["Condition", *grid.header[1:]], grid.rows, grid.names, grid.note)
    rows: list[list[Cell]] = []
    for name, each in results.items():
        confidence: list[Cell] = ["", ""]
        if (top := each.get("top_probability")) is not None:
            confidence = [share(top), Estimate(top - each["uar"], is_share=True, form="+.3f")]
        rows.append([name, Estimate.of(each, "uar", is_share=True), *confidence, each["count"]])
    return Grid(
        ["Condition", "Average recall", "Mean top probability", "Overconfidence", "Count"],
        rows,
        note="In brackets: 95% intervals. Overconfidence is the mean top probability less the "
        "recall; it is near zero where the probabilities are honest.",
    )


def require_classes(results: Results) -> Results:
    if is_of_ratings(first(results)):
        raise EmotkError(f"{next(iter(results))} is a result of ratings, but this needs classes.")
    return results


def _stack_tables(results: Results, grid_of: Callable[[Result], Grid], option: str) -> Grid:
    """One table of each result, under a column of their names if there are several."""
    grids = {name: grid_of(result) for name, result in results.items()}
    top = next(iter(grids.values()))
    for name, grid in grids.items():
        if not grid.rows:
            raise EmotkError(f"{name} has no such table. Run evaluate {option}.")
        if grid.header != top.header:
            raise EmotkError(f"{name} has other columns than the first result. Show it alone.")
    if len(grids) == 1:
        return top
    rows = [[name, *row] for name, grid in grids.items() for row in grid.rows]
    return Grid(["System", *top.header], rows, top.names + 1, top.note)


def _all_groups(result: Result) -> Grid:
    grids = {column: breakdowns.groups(result, column) for column in result.get("by") or ()}
    top = next(iter(grids.values()), Grid([], []))
    if len(grids) < 2:
        return top
    rows = [[column, *row] for column, grid in grids.items() for row in grid.rows]
    return Grid(["Column", "Value", *top.header[1:]], rows, top.names + 1, top.note)


def class_counts(results: Results) -> Grid:
    def cell(result: Result, name: str) -> str:
        count = result["per_class"].get(name, {"count": 0})["count"]
        return f"{count:,} ({100 * count / result['count']:.0f} %)"

    reports = require_classes(results).values()
    classes = sorted({name for each in reports for name in each["classes"]})
    rows = [[name, *(cell(each, name) for each in reports)] for name in classes]
    return Grid(["Class", *results], [*rows, ["Total", *(each["count"] for each in reports)]])


def phones_in(results: Results) -> list[str]:
    """Sethu's classes in his order if those are the phones; else the phones that occur."""
    found = {phone for each in require_classes(results).values() for phone in each["by_phone"]}
    return list(SETHU_CLASSES) if found <= set(SETHU_CLASSES) else sorted(found)


def _by_phone(results: Results, key: str) -> Grid:
    def cell(figures: Mapping[str, Any] | None) -> Cell:
        if key == "count":
            return int(figures["count"]) if figures else 0
        if not figures:
            return "- "
        return f"{100 * figures[key]:.1f}{'*' if figures.get('too_few') else ' '}"

    rows = [
        [phone, *(cell(each["by_phone"].get(phone)) for each in results.values())]
        for phone in phones_in(results)
    ]
    note = "" if key == "count" else "Percent of frames. * Too few frames to rely on."
    return Grid(["Phone", *results], [*rows, ["Overall", *map(cell, results.values())]], note=note)


VIEWS: dict[str, Callable[[Results], Grid]] = {
    "systems": systems,
    "intervals": intervals,
    "conditions": conditions,
    "groups": lambda results: _stack_tables(results, _all_groups, "with --by"),
    "classes": lambda results: _stack_tables(require_classes(results), breakdowns.classes, "again"),
    "thresholds": lambda results: _stack_tables(
        require_classes(results), breakdowns.thresholds, "on utterances of two classes"
    ),
    "cues": lambda results: _stack_tables(require_classes(results), breakdowns.cues, "with --cues"),
    "class-counts": class_counts,
    "phone-counts": lambda results: _by_phone(results, "count"),
    "phone-accuracy": lambda results: _by_phone(results, "accuracy"),
}
"""The tables of tabulate-results --show."""
