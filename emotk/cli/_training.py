"""The options and the ending that trainers share."""

import click

from emotk.steps.training import Trained
from emotk.tables.io import write_table
from emotk.tables.model_file import write_model

held_out_option = click.option(
    "--held-out-scores",
    metavar="SCORES",
    help="Also write each utterance's scores from a model without its speaker, for fuse --train.",
)

target_option = click.option(
    "--target",
    metavar="NAME,...",
    help="Learn these ratings, such as arousal,valence. UTT2LABEL is then a data directory.",
)


def write_trained(trained: Trained, model: str, held_out_scores: str | None) -> None:
    write_model(model, trained.model)
    if held_out_scores:
        write_table(held_out_scores, trained.model.lineage, trained.held_out)
