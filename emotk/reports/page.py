"""A result as one self-contained web page, with its figures saved beside it for papers.

The browser draws the page from tables and a little SVG, so it needs no plotting library, and no
name is too long for it.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import jinja2

from emotk import files
from emotk.evaluation.results import Report, Results, require_one_kind
from emotk.reports.comparison import first
from emotk.reports.plain_text import notes_on
from emotk.reports.sections import Section, sections

_CAUTIONS = {
    "in-sample": "The models were trained on these utterances, so the result is optimistic.",
    "held-out": "The penalty was chosen on these scores, so the result is a little optimistic.",
    "unknown": "Speakers in the test may also be in training, so the result may be optimistic.",
}
_PLAYABLE = (".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".mp4", ".webm")
_FIGURES = (
    *("confusions", "recall-by-class", "recall-by-speaker", "accuracy-by-phone", "reliability"),
    *("precision-and-recall", "ratings-and-predictions", "robustness", "what-drives-a-class"),
)


def _audio_sources(error: Report, page: str) -> list[str]:
    """Addresses of an error's audio: from the page, and whole, in case the page moves alone."""
    audio = Path(error.get("audio") or "")
    is_at_hand = audio.is_absolute() and os.path.isfile(audio)  # noqa: PTH113 (it never raises)
    if not (is_at_hand and audio.suffix.lower() in _PLAYABLE):
        return []
    start, end = error.get("start") or 0, error.get("end")
    span = f"#t={start:.3f},{end:.3f}" if end else f"#t={start:.3f}" if start else ""
    relative = os.path.relpath(audio.resolve(), Path(page).resolve().parent)
    return [quote(relative) + span, audio.as_uri() + span]


def _save_figures(folder: Path, shown: Sequence[Section]) -> None:
    """An earlier result's figures are removed, where this one has none in their place."""
    named = {re.sub(r"\W+", "-", each.heading.lower()): each for each in shown}
    named.setdefault("recall-by-speaker", named.get("by-speaker", Section("")))
    for name in _FIGURES:
        paths = [str(folder / f"{name}.{ending}") for ending in ("png", "pdf")]
        section = named.get(name)
        if section and (section.chart or section.bars or section.shades):
            from emotk.reports import figures, plots

            plots.save(figures.draw(section), *paths)
        else:
            for path in paths:
                files.withdraw(path)


def write_page(
    path: str,
    title: str,
    results: Results,
    *,
    subtitle: str = "",
    cautions: Sequence[str] = (),
    conditions: Results | None = None,
    with_figures: bool = True,
) -> None:
    """The first result is shown in full. Figures go to NAME-figures/ as PNG and PDF."""
    main, conditions = first(results), conditions or {}
    require_one_kind([main, *conditions.values()])
    shown = list(sections(results, conditions))
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    page = jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        title=title,
        subtitle=subtitle,
        cautions=dict.fromkeys(filter(None, [*cautions, _CAUTIONS.get(main["protocol"])])),
        name=next(iter(results)),
        main=main,
        notes=notes_on(main),
        sections=shown,
        errors=[(each, _audio_sources(each, path)) for each in main.get("errors") or ()],
    )
    with files.publish_text(path) as file:
        file.write(page)
    if path != "-" and not files.is_stream(Path(path)):
        _save_figures(Path(f"{Path(path).with_suffix('')}-figures"), shown if with_figures else ())
