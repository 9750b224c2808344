"""An evaluation as one self-contained web page, with its figures saved beside it for papers."""

import base64
from collections.abc import Sequence
from pathlib import Path

import jinja2

from emotk import files
from emotk.evaluation import plots
from emotk.evaluation.results import Results
from emotk.evaluation.text import notes_on

_CAUTIONS = {
    "in-sample": "The models were trained on these utterances, so the result is optimistic.",
    "unknown": "Speakers in the test may also be in training, so the result may be optimistic.",
}


def write_page(path: str, title: str, results: Results, cautions: Sequence[str] = ()) -> None:
    """The first result is shown in full. Figures go to NAME-figures/ as PNG and PDF."""
    name, main = next(iter(results.items()))
    figures = {
        "Confusions": plots.confusions(main),
        "Recall by class": plots.bars(main["per_class"], "recall", "Recall (%)", main["uar"]),
    }
    if len(main["by_speaker"]) > 1:
        figures["Recall by speaker"] = plots.bars(
            main["by_speaker"], "uar", "Average recall (%)", main["uar"]
        )
    if main["by_phone"]:
        figures["Accuracy by phone"] = plots.accuracy_by_phone({name: main})
    if "reliability" in main:
        figures["Reliability"] = plots.reliability(main["reliability"])
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        title=title,
        results=results,
        main=main,
        notes=notes_on(main),
        cautions=[*cautions, *filter(None, [_CAUTIONS.get(main["protocol"])])],
        pictures={
            heading: base64.b64encode(plots.rendered(figure, "svg")).decode()
            for heading, figure in figures.items()
        },
    )
    with files.publish_text(path) as file:
        file.write(page)
    if path == "-" or files.is_stream(Path(path)):
        return
    folder = Path(f"{Path(path).with_suffix('')}-figures")
    for heading in {"Recall by speaker", "Accuracy by phone", "Reliability", *figures}:
        for ending in ("png", "pdf"):
            target = folder / f"{heading.lower().replace(' ', '-')}.{ending}"
            if heading in figures:
                plots.save(figures[heading], str(target))
            else:
                files.withdraw(target)  # an earlier result's
