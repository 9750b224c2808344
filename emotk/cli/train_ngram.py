from typing import Any

import click

from emotk.cli._command import command, make_settings, settings_options
from emotk.data.transcripts import read_transcripts
from emotk.models.ngram import NgramSettings
from emotk.steps.classifiers.ngrams import Ngrams
from emotk.steps.supervision import read_supervision
from emotk.tables.model_file import write_model


@command("train-ngram --smoothing katz data/train/text data/train/utt2label ngrams.h5")
@settings_options(NgramSettings)
@click.argument("text")
@click.argument("utt2label")
@click.argument("model")
def main(text: str, utt2label: str, model: str, **options: Any) -> None:
    """Train one back-off n-gram a class, over a shared vocabulary.

    It learns from the utterances in UTT2LABEL; TEXT may hold others too.
    """
    settings, truth = make_settings(NgramSettings, options), read_supervision(utt2label)
    table = truth.complete(read_transcripts(text, truth.labels))
    write_model(model, Ngrams.fit([table], settings, truth).model)
