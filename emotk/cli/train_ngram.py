import click

from emotk.cli._command import command, with_settings
from emotk.data.transcripts import read_transcripts
from emotk.models.ngram import NgramSettings
from emotk.steps.classifiers.ngrams import Ngrams
from emotk.steps.supervision import read_supervision
from emotk.tables.model_file import write_model


@command("train-ngram --smoothing katz data/train/text data/train/utt2label ngrams.h5")
@with_settings(NgramSettings)
@click.argument("text")
@click.argument("utt2label")
@click.argument("model")
def main(text: str, utt2label: str, model: str, settings: NgramSettings) -> None:
    """Train one back-off n-gram a class, over a shared vocabulary.

    It learns from the utterances in UTT2LABEL; TEXT may hold others too.
    """
    truth = read_supervision(utt2label)
    table = truth.complete(read_transcripts(text, truth.labels))
    write_model(model, Ngrams.fit([table], settings, truth).model)
