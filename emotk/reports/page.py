"""A result as one self-contained web page, with its figures saved beside it for papers."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from urllib.parse import quote

import jinja2

from emotk import files
from emotk.evaluation.results import Result, Results, require_one_kind
from emotk.reports import figures
from emotk.reports.comparison import first
from emotk.reports.plain_text import notes_on
from emotk.reports.sections import Section, sections

_CAUTIONS = {
    "in-sample": "The models were trained on these utterances, so the result is optimistic.",
    "held-out": "The penalty was chosen on these scores, so the result is a little optimistic.",
    "unknown": "Speakers in the test may also be in training, so the result may be optimistic.",
}
_PLAYABLE = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".mp4", ".webm")
_SAVED_FIGURES = (
    *("confusions", "recall-by-class", "recall-by-speaker", "accuracy-by-phone", "reliability"),
    *("precision-and-recall", "ratings-and-predictions", "robustness", "what-drives-a-class"),
)


def _audio_sources(error: Result, page: str) -> list[str]:
    """URLs of a misclassified utterance's audio: relative, and absolute if the page is moved."""
    audio = Path(error.get("audio") or "")
    exists = audio.is_absolute() and os.path.isfile(audio)  # noqa: PTH113 (it never raises)
    if not (exists and audio.suffix.lower() in _PLAYABLE):
        return []
    start, end = error.get("start") or 0, error.get("end")
    span = f"#t={start:.3f},{end:.3f}" if end else f"#t={start:.3f}" if start else ""
    relative = os.path.relpath(audio.resolve(), Path(page).resolve().parent)
    return [quote(relative) + span, audio.as_uri() + span]


def _figure_name(section: Section) -> str:
    return re.sub(r"\W+", "-", section.heading.lower())


def _render(section: Section) -> dict[str, bytes]:
    """The forms of a section's figure. On the page, a shaded table stands for its heat map."""
    forms = ["png", "pdf"] if _figure_name(section) in _SAVED_FIGURES else []
    if not section.shades:
        forms.append("svg")
    return figures.render(section.draw, forms) if section.draw else {}


def _inline(svg: bytes) -> str:
    """An SVG file as an element of the page, without its prologue and its date."""
    return re.sub(r"^.*?(?=<svg)|<metadata>.*?</metadata>", "", svg.decode(), flags=re.DOTALL)


def _save_figures(folder: str, rendered: Mapping[str, Mapping[str, bytes]]) -> None:
    """An earlier result's figures are removed, where this one has none in their place."""
    for name, form in product(_SAVED_FIGURES, ("png", "pdf")):
        if picture := rendered.get(name, {}).get(form):
            with files.publish(f"{folder}/{name}.{form}") as aside:
                aside.write_bytes(picture)
        else:
            files.withdraw(f"{folder}/{name}.{form}")


def write_page(
    path: str,
    title: str,
    results: Results,
    subtitle: str = "",
    cautions: Sequence[str] = (),
    conditions: Results | None = None,
    *,
    with_figures: bool = True,
) -> None:
    """The first result is shown in full. Figures go to NAME-figures/ as PNG and PDF."""
    main, conditions = first(results), conditions or {}
    require_one_kind([main, *conditions.values()])
    drawn = [(s, _render(s) if with_figures else {}) for s in sections(results, conditions)]
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    try:
        page = template.render(
            title=title,
            subtitle=subtitle,
            cautions=dict.fromkeys(filter(None, [*cautions, _CAUTIONS.get(main["protocol"])])),
            name=next(iter(results)),
            main=main,
            notes=notes_on(main),
            sections=[(each, _inline(forms.get("svg", b""))) for each, forms in drawn],
            errors=[(each, _audio_sources(each, path)) for each in main.get("errors") or ()],
        )
    except jinja2.UndefinedError as error:  # the result lacks a field
        raise LookupError(error) from None
    with files.publish_text(path) as file:
        file.write(page)
    if path != "-" and not files.is_stream(Path(path)):
        rendered = {_figure_name(section): forms for section, forms in drawn}
        _save_figures(f"{Path(path).with_suffix('')}-figures", rendered)
