import click

from emotk.cli import _options
from emotk.cli._command import command, with_settings
from emotk.cli._writing import write_trained
from emotk.data.transcripts import read_transcripts
from emotk.models.bag_of_words import TextSettings
from emotk.steps.classifiers.bag_of_words import WordClassifier
from emotk.steps.supervision import read_supervision


@command("train-text --held-out-scores held.tsv data/train/text data/train/utt2label text.h5")
@with_settings(TextSettings)
@_options.held_out_scores
@_options.utt2spk
@_options.threads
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
    settings: TextSettings,
) -> None:
    """Train a class-balanced linear classifier on the word n-grams of transcripts.

    Its penalty is chosen on held-out speakers, who are read from the utt2spk beside TEXT.
    """
    truth = read_supervision(utt2label, utt2spk)
    table = truth.complete(read_transcripts(text, truth.labels))
    write_trained(WordClassifier.fit([table], settings, truth, threads), model, held_out_scores)
