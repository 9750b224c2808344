from dataclasses import replace
from typing import Any

import click

from emotk.cli._command import command, keys_option, make_settings, settings_options, threads_option
from emotk.cli._scoring import ScoreSettings, score_frames, score_text
from emotk.cli._writing import write_and_count
from emotk.errors import EmotkError
from emotk.tables.io import read_table
from emotk.tables.model_file import Kind, read_model


@command(
    "score model.h5 feats.h5 scores.tsv\nextract-feats data/test - | score model.h5 - scores.tsv"
)
@settings_options(ScoreSettings)
@click.option("--phones", "ctm", metavar="CTM", help="Score only frames that have a phone.")
@keys_option
@threads_option
@click.argument("model_path", metavar="MODEL")
@click.argument("source", metavar="INPUT")
@click.argument("scores")
def main(
    ctm: str | None,
    keys: set[str] | None,
    threads: int,
    model_path: str,
    source: str,
    scores: str,
    **options: Any,
) -> None:
    """Score each utterance or frame for each class, with any kind of model.

    INPUT is features, or a Kaldi `text` for n-grams. A score is the mean natural log-likelihood
    of the frames or words; for adapted GMMs, its ratio to the UBM's. Each row says whether the
    model was trained on its audio or speaker.
    """
    settings = make_settings(ScoreSettings, options)
    model = read_model(model_path, [Kind.ADAPTED, Kind.PER_CLASS, Kind.NGRAMS])
    if model.kind == Kind.NGRAMS:
        if ctm or settings != ScoreSettings():
            raise EmotkError(
                f"{model_path} holds n-grams, which have no frames, phones or Gaussians."
            )
        lineage, entries = model.lineage.then("score", {}), score_text(model, source, keys)
    else:
        table = read_table(source, keys)
        entries = score_frames(model, table, ctm, settings, threads)
        timing = table.lineage.timing if settings.per_frame else None
        lineage = replace(model.lineage.then("score", settings.as_options()), timing=timing)
    write_and_count(scores, lineage, entries)
