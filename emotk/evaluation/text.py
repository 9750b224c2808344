"""An evaluation as text, in tables that read well on a terminal and as Markdown."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from emotk.errors import counted

PROTOCOLS = {
    "in-sample": "IN-SAMPLE: the models were trained on test utterances",
    "speaker-dependent": "speaker-dependent: the models were trained on test speakers",
    "unknown": "overlap with training is not known: speakers or lineage are missing",
    "speaker-independent": "speaker-independent: no test speaker or audio was in training",
}


def plain(text: str) -> str:
    """Keep a user's text from being read as Markdown or HTML."""
    return re.sub(r"([\\|<\[`])", r"\\\1", text)


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is text, and the others are set to the right."""
    cells = [[plain(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = [
        [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        for row in (cells[0], rule, *cells[1:])
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _row(name: str, figures: Mapping[str, Any], *keys: str) -> list[str]:
    return [name, *(f"{figures[k]:,}" if k == "count" else f"{figures[k]:.3f}" for k in keys)]


def notes_on(report: Mapping[str, Any]) -> list[str]:
    unit = report["unit"]
    notes = [f"{counted(report['count'], unit)}; {PROTOCOLS[report['protocol']]}."]
    if absent := set(report["classes"]) - set(report["covered"]):
        notes.append(
            f"Averages cover {', '.join(report['covered'])}; "
            f"the test has no {', '.join(sorted(absent))}."
        )
    if report["ties"]:
        notes.append(
            f"No evidence or a tie in {counted(report['ties'], unit)}: the first class won."
        )
    if report["unscored"]:
        fate = "counted as wrong" if report["missing"] == "wrong" else "left out"
        notes.append(f"No score for {counted(len(report['unscored']), 'utterance')}: {fate}.")
    if report["unlabelled"]:
        notes.append(f"No label for {counted(report['unlabelled'], 'utterance')}: left out.")
    if "log_loss" in report:
        notes.append(
            f"Log loss {report['log_loss']:.3f}; calibration error "
            f"{report['calibration_error']:.3f} (classes weigh alike)."
        )
    if other := report.get("against"):
        low, high = other["interval"]["uar"]
        notes.append(
            f"Against {other['name']}: average recall {other['uar']:+.3f}, "
            f"paired 95% interval {low:+.3f} to {high:+.3f}."
        )
    return notes


def _certainty(report: Mapping[str, Any]) -> list[str]:
    if not (found := report.get("interval")):
        return []
    limits = [f"{found[name][0]:.3f} to {found[name][1]:.3f}" for name in ("uar", "accuracy")]
    return [
        f"95% intervals, by resampling {found['resampled']}: "
        f"average recall {limits[0]}, accuracy {limits[1]}."
    ]


def render(report: Mapping[str, Any]) -> str:
    headline = ("accuracy", "uar", "f1", "macro_f1")
    classes = report["classes"]
    parts = [
        "\n".join(map(plain, [*notes_on(report), *_certainty(report)])),
        table(
            ["", "Accuracy", "Average recall", "f1 of averages", "Macro F1"],
            [
                _row("System", report, *headline),
                _row("Random, equal priors", report["random_equal_priors"], *headline),
                _row(
                    f"Random, {report['priors_from']} priors",
                    report["random_using_priors"],
                    *headline,
                ),
            ],
        ),
        table(
            ["Class", "Count", "Precision", "Recall", "F1"],
            [
                _row(name, figures, "count", "precision", "recall", "f1")
                for name, figures in report["per_class"].items()
            ],
        ),
        table(
            ["Truth / decision", *classes],
            [
                [name, *map(str, row)]
                for name, row in zip(classes, report["confusion"], strict=True)
            ],
        ),
    ]
    for title, groups in (("Speaker", report["by_speaker"]), ("Phone", report["by_phone"])):
        rows = [
            [
                *_row(
                    name + " (too few)" * each.get("too_few", 0), each, "count", "accuracy", "uar"
                ),
                str(len(each["covered"])),
            ]
            for name, each in groups.items()
        ]
        if rows:
            parts.append(table([title, "Count", "Accuracy", "Average recall", "Classes"], rows))
    return "\n\n".join(parts)
