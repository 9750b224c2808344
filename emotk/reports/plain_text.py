"""A result as text, which reads well on a terminal and as Markdown."""

from collections.abc import Iterator

from emotk.errors import counted
from emotk.evaluation.results import PROTOCOLS, Report, is_of_ratings
from emotk.reports import breakdowns
from emotk.reports.grids import Estimate, as_markdown, plain


def _paired(figures: Report, key: str) -> str:
    value, low, high = Estimate.of(figures, key, form="+.3f").parts()
    return f"{value}, paired 95% interval {low} to {high}."


def _notes_on_classes(report: Report) -> Iterator[str]:
    if absent := set(report["classes"]) - set(report["covered"]):
        yield (
            f"Averages cover {', '.join(report['covered'])}; "
            f"the test has no {', '.join(sorted(absent))}."
        )
    if ties := report["ties"]:
        yield f"No evidence or a tie in {counted(ties, report['unit'])}: the first class won."
    loss, error = report.get("log_loss"), report.get("calibration_error")
    if loss is not None and error is not None:
        yield f"Log loss {loss:.3f}; calibration error {error:.3f} (classes weigh alike)."
    if other := report.get("against"):
        yield f"Against {other['name']}: average recall {_paired(other, 'uar')}"
    if report.get("cues") and not report["cues"]["classes"]:
        yield "No cues are given: no speaker has voiced utterances of two classes."


def _notes_on_ratings(report: Report) -> Iterator[str]:
    for name, figures in report["targets"].items():
        if unrated := report["count"] - figures["count"]:
            yield f"No rating of {name} for {counted(unrated, 'utterance')}: left out of it."
    if other := report.get("against"):
        for name, figures in other["targets"].items():
            yield f"Against {other['name']}: CCC of {name} {_paired(figures, 'ccc')}"


def notes_on(report: Report) -> list[str]:
    """What a reader must know of how the figures came about."""
    protocol = PROTOCOLS.get(report["protocol"], "random guesses")
    notes = [f"{counted(report['count'], report['unit'])}; {protocol}."]
    if report["unscored"]:
        fate = "counted as wrong" if report["missing"] == "wrong" else "left out"
        notes.append(f"No score for {counted(len(report['unscored']), 'utterance')}: {fate}.")
    if report["unlabelled"]:
        truth = "rating" if is_of_ratings(report) else "label"
        notes.append(f"No {truth} for {counted(report['unlabelled'], 'utterance')}: left out.")
    return [*notes, *(_notes_on_ratings if is_of_ratings(report) else _notes_on_classes)(report)]


def render(report: Report) -> str:
    notes = notes_on(report)
    groups = [breakdowns.groups(report, column) for column in report.get("by") or ()]
    if is_of_ratings(report):
        grids = [breakdowns.targets(report), *groups]
    else:
        if found := report.get("interval"):
            uar, accuracy = ("{:.3f} to {:.3f}".format(*found[key]) for key in ("uar", "accuracy"))
            notes.append(
                f"95% intervals, by resampling {found['resampled']}: "
                f"average recall {uar}, accuracy {accuracy}."
            )
        has_speakers = "speaker" in (report.get("by") or ())
        grids = [
            breakdowns.baselines(report),
            breakdowns.classes(report),
            breakdowns.confusions(report),
            breakdowns.thresholds(report),
            *[breakdowns.parts(report, "Speaker")] * (not has_speakers),
            breakdowns.parts(report, "Phone"),
            *groups,
            breakdowns.cues(report),
        ]
    return "\n\n".join(["\n".join(map(plain, notes)), *(as_markdown(g) for g in grids if g.rows)])
