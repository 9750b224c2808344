"""A result as text, which reads well on a terminal and as Markdown."""

from collections.abc import Iterator

from emotk.errors import counted
from emotk.evaluation.results import PROTOCOLS, Result, is_of_ratings
from emotk.reports import breakdowns
from emotk.reports.grids import Estimate, as_markdown, escape_markdown


def _paired(figures: Result, key: str) -> str:
    value, low, high = Estimate.of(figures, key, form="+.3f").parts()
    return f"{value}, paired 95% interval {low} to {high}."


def _notes_on_classes(result: Result) -> Iterator[str]:
    if absent := set(result["classes"]) - set(result["covered"]):
        yield (
            f"Averages cover {', '.join(result['covered'])}; "
            f"the test has no {', '.join(sorted(absent))}."
        )
    if ties := result["ties"]:
        yield f"No evidence or a tie in {counted(ties, result['unit'])}: the first class won."
    loss, error = result.get("log_loss"), result.get("calibration_error")
    if loss is not None and error is not None:
        yield f"Log loss {loss:.3f}; calibration error {error:.3f} (classes weigh alike)."
    if other := result.get("against"):
        yield f"Against {other['name']}: average recall {_paired(other, 'uar')}"
    if result.get("cues") and not result["cues"]["classes"]:
        yield "No cues are given: no speaker has voiced utterances of two classes."


def _notes_on_ratings(result: Result) -> Iterator[str]:
    for name, figures in result["targets"].items():
        if unrated := result["count"] - figures["count"]:
            yield f"No rating of {name} for {counted(unrated, 'utterance')}: left out of it."
    if other := result.get("against"):
        for name, figures in other["targets"].items():
            yield f"Against {other['name']}: CCC of {name} {_paired(figures, 'ccc')}"


def notes_on(result: Result) -> list[str]:
    """Sentences on the protocol, on utterances that were left out, and on calibration."""
    protocol = PROTOCOLS.get(result["protocol"], "random guesses")
    notes = [f"{counted(result['count'], result['unit'])}; {protocol}."]
    if result["unscored"]:
        fate = "counted as wrong" if result["missing"] == "wrong" else "left out"
        notes.append(f"No score for {counted(len(result['unscored']), 'utterance')}: {fate}.")
    if result["unlabelled"]:
        truth = "rating" if is_of_ratings(result) else "label"
        notes.append(f"No {truth} for {counted(result['unlabelled'], 'utterance')}: left out.")
    return [*notes, *(_notes_on_ratings if is_of_ratings(result) else _notes_on_classes)(result)]


def render(result: Result) -> str:
    notes = notes_on(result)
    groups = [breakdowns.groups(result, column) for column in result.get("by") or ()]
    if is_of_ratings(result):
        grids = [breakdowns.targets(result), *groups]
    else:
        if found := result.get("interval"):
            uar, accuracy = ("{:.3f} to {:.3f}".format(*found[key]) for key in ("uar", "accuracy"))
            notes.append(
                f"95% intervals, by resampling {found['resampled']}: "
                f"average recall {uar}, accuracy {accuracy}."
            )
        has_speakers = "speaker" in (result.get("by") or ())
        grids = [
            breakdowns.baselines(result),
            breakdowns.classes(result),
            breakdowns.confusions(result),
            breakdowns.thresholds(result),
            *([] if has_speakers else [breakdowns.parts(result, "Speaker")]),
            breakdowns.parts(result, "Phone"),
            *groups,
            breakdowns.cues(result),
        ]
    tables = (as_markdown(grid) for grid in grids if grid.rows)
    return "\n\n".join(["\n".join(map(escape_markdown, notes)), *tables])
