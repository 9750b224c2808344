from dataclasses import replace
from typing import Any

import click

from emotk.cli._command import command, keys_option, make_settings, settings_options, threads_option
from emotk.cli._scoring import score_frames, score_text, score_vectors
from emotk.cli._writing import write_and_count
from emotk.errors import EmotkError, counted
from emotk.models.scoring import ScoreSettings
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
@click.argument("sources", metavar="INPUT...", nargs=-1, required=True)
@click.argument("scores")
def main(
    ctm: str | None,
    keys: set[str] | None,
    threads: int,
    model_path: str,
    sources: tuple[str, ...],
    scores: str,
    **options: Any,
) -> None:
    """Score each utterance or frame for each class, with any kind of model.

    INPUT is features for GMMs, a Kaldi `text` for text models, and each of a linear model's tables
    of vectors. GMMs and n-grams give the mean natural log-likelihood of the frames or words;
    adapted GMMs, its ratio to the UBM's. Each row says whether the model was trained on its audio
    or speaker.
    """
    settings = make_settings(ScoreSettings, options)
    of_frames = [Kind.ADAPTED, Kind.PER_CLASS]
    model = read_model(model_path, [*of_frames, Kind.LINEAR, Kind.NGRAMS, Kind.WORDS])
    if len(sources) != len(model.inputs):
        wanted = counted(len(model.inputs), "input")
        raise EmotkError(f"{model_path} takes {wanted}, but got {len(sources)}.")
    if model.kind in of_frames:
        table = read_table(sources[0], keys)
        entries = score_frames(model, table, ctm, settings, threads)
        timing = table.lineage.timing if settings.per_frame else None
        lineage = replace(model.lineage.then("score", settings.as_options()), timing=timing)
    elif ctm or settings != ScoreSettings():
        raise EmotkError(f"{model_path} is not made of GMMs, so it has no frames or phones.")
    else:
        lineage = model.lineage.then("score", {})
        if model.kind == Kind.LINEAR:
            entries = score_vectors(model, [read_table(each, keys) for each in sources])
        else:
            entries = score_text(model, sources[0], keys)
    write_and_count(scores, lineage, entries)
