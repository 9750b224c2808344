from typing import Any

import click

from emotk.cli._command import command, flag
from emotk.evaluation.classification import evaluate_classes
from emotk.evaluation.regression import evaluate_ratings
from emotk.evaluation.request import Request
from emotk.evaluation.results import write_result
from emotk.reports.plain_text import render
from emotk.tables.io import read_scores

_SHARE = click.FloatRange(0, 1, min_open=True)


@command(
    "evaluate --json result.json scores.tsv data/test/utt2label\n"
    "evaluate --merge neutral=neutral,emphatic --by speaker scores.tsv data/test/utt2label",
    show_default=True,
)
@click.option("--json", "json_path", metavar="FILE", help="Write JSON too; with -, only JSON.")
@click.option("--html", metavar="FILE", help="Write a page too, and its figures beside it.")
@click.option("--target", metavar="A,B", help="Evaluate these ratings; LABELS is a data directory.")
@click.option("--against", metavar="SCORES", help="Give the paired difference from other scores.")
@click.option("--by", metavar="COLUMN", multiple=True, help="Split by speaker, or by utt2COLUMN.")
@click.option(
    "--cues",
    metavar="FEATS",
    help="Report effect sizes of acoustic cues, from --type voice features.",
)
@click.option(
    "--precision",
    type=_SHARE,
    default=0.9,
    help="Give thresholds for this precision.  [default: 0.9]",
)
@click.option(
    "--recall", type=_SHARE, default=0.9, help="Give thresholds for this recall.  [default: 0.9]"
)
@click.option("--merge", "merges", metavar="NEW=A,B", multiple=True, help="Count A and B as NEW.")
@click.option("--priors", metavar="UTT2LABEL", help="Training labels, for the baseline's priors.")
@flag("--in-sample", "Accept utterances that were in training, and mark the result so.")
@click.option(
    "--missing",
    type=click.Choice(["refuse", "wrong", "ignore"]),
    default="refuse",
    show_default=True,
    help="What to do with an utterance that has a label but no score.",
)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="The data directory with speakers, columns and audio.  [default: that of LABELS]",
)
@click.option("--utt2spk", metavar="FILE", help="Speakers, in place of those that scores carry.")
@click.option("--phones", "ctm", metavar="CTM", help="Report scores of frames by phone.")
@click.option(
    "--min-frames",
    type=click.IntRange(0),
    default=200,
    show_default=True,
    help="Mark a phone with fewer frames.",
)
@click.argument("scores")
@click.argument("truth", metavar="LABELS")
def main(json_path: str | None, html: str | None, **options: Any) -> None:
    """Report accuracy, average recall, confusions and thresholds, or the CCC of ratings.

    LABELS is an utt2label or a data directory. The highest score is the decision. Scores of frames
    are counted frame by frame. --by and --merge may be repeated.
    """
    request = Request(**options)
    table = read_scores(request.scores)
    of_ratings = request.target is not None or table.lineage.is_ratings
    report = (evaluate_ratings if of_ratings else evaluate_classes)(table, request)
    if html:
        from emotk.reports.page import write_page

        write_page(html, "Evaluation", {table.name: report})
    if json_path:
        write_result(json_path, report)
    if "-" not in (json_path, html):
        print(render(report))
