from typing import Any

import click

from emotk.cli._command import (
    command,
    make_settings,
    settings_options,
    threads_option,
    utt2spk_option,
)
from emotk.cli._training import held_out_option, write_trained
from emotk.data.transcripts import read_transcripts
from emotk.models.bag_of_words import TextSettings
from emotk.steps.classifiers.bag_of_words import WordClassifier
from emotk.steps.supervision import read_supervision


@command("train-text --held-out-scores held.tsv data/train/text data/train/utt2label text.h5")
@settings_options(TextSettings)
@held_out_option
@utt2spk_option
@threads_option
@click.argument("text")
@click.argument("utt2label")
@click.argument("model")
def main(
    held_out_scores: str | None,
    utt2spk: str | None,
    threads: int,
    text: str,
    utt2label: str,
    model: str,
    **options: Any,
) -> None:
    """Train a class-balanced linear classifier on the word n-grams of transcripts.

    Its penalty is chosen on held-out speakers, who are read from the utt2spk beside TEXT.
    """
    settings, truth = make_settings(TextSettings, options), read_supervision(utt2label, utt2spk)
    table = truth.complete(read_transcripts(text, truth.labels))
    write_trained(WordClassifier.fit([table], settings, truth, threads), model, held_out_scores)
