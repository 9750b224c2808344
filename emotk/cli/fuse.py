from dataclasses import replace
from typing import Any

import click

from emotk.cli import _options
from emotk.cli._command import command, make_settings, settings_options
from emotk.cli._writing import write_and_count
from emotk.models.fusion import FusionSettings
from emotk.steps.classifiers.fuser import Fuser
from emotk.steps.supervision import read_supervision, with_speakers
from emotk.systems.on_tables import run_step
from emotk.tables.io import read_scores
from emotk.tables.model_file import ModelKind, read_model, write_model


@command(
    "fuse --train data/dev/utt2label dev/mfcc.tsv dev/pitch.tsv fuser.h5\n"
    "fuse --apply fuser.h5 test/mfcc.tsv test/pitch.tsv test/fused.tsv"
)
@click.option(
    "--train", "utt2label", metavar="UTT2LABEL", help="Learn a fuser, and write it to OUT."
)
@click.option(
    "--apply", "fuser_path", metavar="FUSER", help="Combine the scores, and write them to OUT."
)
@settings_options(FusionSettings)
@_options.target
@_options.in_order
@_options.utt2spk
@_options.keys
@click.argument("scores", nargs=-1, required=True)
@click.argument("out")
def main(
    utt2label: str | None,
    fuser_path: str | None,
    target: str | None,
    in_order: bool,
    utt2spk: str | None,
    keys: set[str] | None,
    scores: tuple[str, ...],
    out: str,
    **options: Any,
) -> None:
    """Learn or apply a combination of classifiers.

    Streams are joined by key and class name. A fuser knows its streams by their settings, so it
    takes them in any order, and from retrained models. Streams of other tools have no settings, so
    two or more of them need --in-order, and must come in the order of training.
    """
    given = {name for name, value in options.items() if value is not None}
    if utt2label and not (fuser_path or keys is not None or in_order):
        settings = make_settings(FusionSettings, options)
        truth = read_supervision(utt2label, utt2spk, target)
        tables = [truth.complete(read_scores(each, set(truth.keys))) for each in scores]
        write_model(out, Fuser.fit(tables, settings, truth).model)
    elif fuser_path and not (utt2label or target) and given <= {"class_priors"}:
        model = read_model(fuser_path, ModelKind.FUSER)
        model = replace(model, options={"class-priors": options["class_priors"] or ""})
        tables = [with_speakers(read_scores(each, keys), utt2spk) for each in scores]
        write_and_count(out, run_step(model, tables, in_order=in_order))
    else:
        raise click.UsageError(
            "give either --train and its settings, or --apply, --keys and --class-priors."
        )
