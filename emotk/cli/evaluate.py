import json
from typing import Any

import click

from emotk.cli._command import command, flag
from emotk.evaluation.classification import evaluate_classes
from emotk.evaluation.options import EvaluateOptions
from emotk.evaluation.regression import evaluate_ratings
from emotk.reports.plain_text import render
from emotk.tables.io import read_scores
from emotk.tables.text.lists import write_lines

_SHARE = click.FloatRange(0, 1, min_open=True)


@command(
    "evaluate --json result.json scores.tsv data/test/utt2label\n"
    "evaluate --merge neutral=neutral,emphatic --by speaker scores.tsv data/test/utt2label"
)
@click.option(
    "--json", "json_path", metavar="FILE", help="Also write JSON. With -, print only JSON."
)
@click.option("--html", metavar="FILE", help="Also write a web page, with figures beside it.")
@click.option("--target", metavar="A,B", help="Evaluate these ratings; LABELS is a data directory.")
@click.option("--against", metavar="SCORES", help="Give the paired difference from other scores.")
@click.option(
    "--by", metavar="COLUMN", multiple=True, help="Break down by speaker, or by utt2COLUMN."
)
@click.option(
    "--cues",
    metavar="FEATS",
    help="Report effect sizes of acoustic cues, from --type voice features.",
)
@click.option(
    "--precision",
    type=_SHARE,
    default=0.9,
    show_default=True,
    help="Give thresholds for this precision.",
)
@click.option(
    "--recall", type=_SHARE, default=0.9, show_default=True, help="Give thresholds for this recall."
)
@click.option("--merge", metavar="NEW=A,B", multiple=True, help="Count A and B as NEW.")
@click.option("--priors", metavar="UTT2LABEL", help="Training labels, for the random baseline.")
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
@click.option("--utt2spk", metavar="FILE", help="Speakers, in place of those stored with SCORES.")
@click.option("--phones", metavar="CTM", help="Break frame-level scores down by these phones.")
@click.option(
    "--min-frames",
    type=click.IntRange(0),
    default=200,
    show_default=True,
    help="With --phones, mark a phone that has fewer frames as unreliable.",
)
@click.argument("scores")
@click.argument("truth", metavar="LABELS")
def main(json_path: str | None, html: str | None, **given: Any) -> None:
    """Report accuracy, average recall, confusions and thresholds, or the CCC of ratings.

    LABELS is an utt2label or a data directory. The highest score is the decision. Scores of frames
    are counted frame by frame. --by and --merge may be repeated.
    """
    options = EvaluateOptions(**given)
    table = read_scores(options.scores)
    of_ratings = options.target is not None or table.lineage.is_ratings
    result = (evaluate_ratings if of_ratings else evaluate_classes)(table, options)
    if html:
        from emotk.reports.page import write_page

        write_page(html, "Evaluation", {table.name: result})
    if json_path:
        write_lines(json_path, [json.dumps(result, indent=1)])
    if "-" not in (json_path, html):
        print(render(result))
