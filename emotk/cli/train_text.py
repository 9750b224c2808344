from typing import Any

import click

from emotk.cli._command import command, make_settings, settings_options, threads_option
from emotk.cli._held_out import held_out_option, report_held_out, truth_and_folds
from emotk.errors import EmotkError
from emotk.models import bag_of_words
from emotk.models.ngram import tokens_of
from emotk.tables.lineage import Lineage
from emotk.tables.lists import read_labels, require_classes
from emotk.tables.model_file import Kind, ModelFile, write_model
from emotk.tables.seen import Seen
from emotk.tables.text import read_transcripts

_FOLDS = 5


@command("train-text --held-out-scores held.tsv data/train/text data/train/utt2label text.h5")
@settings_options(bag_of_words.TextSettings)
@held_out_option
@threads_option
@click.argument("text")
@click.argument("utt2label")
@click.argument("model")
def main(
    held_out_scores: str | None, threads: int, text: str, utt2label: str, model: str, **options: Any
) -> None:
    """Train a class-balanced linear classifier on the word n-grams of transcripts.

    Its penalty is chosen on held-out speakers, who are read from the utt2spk beside TEXT.
    """
    settings = make_settings(bag_of_words.TextSettings, options)
    labels = read_labels(utt2label)
    classes = require_classes(labels.values(), utt2label)
    rows = sorted(read_transcripts(text, labels), key=lambda row: row[0].key)
    entries, sentences = [row[0] for row in rows], [tokens_of(row[1], "words") for row in rows]
    if not any(sentences):
        raise EmotkError(f"{text} has no words for the utterances in {utt2label}.")
    seen = Seen()
    for entry in entries:
        seen.add(entry)
    truth, folds = truth_and_folds(entries, labels)
    bag, scores = bag_of_words.train(sentences, truth, folds % _FOLDS, settings, threads)
    lineage = Lineage(classes=classes).then("train-text", settings.as_options())
    report_held_out(held_out_scores, lineage, entries, scores, truth)
    arrays = {"rarity": bag.rarity, "weights": bag.weights}
    write_model(
        model, ModelFile(Kind.WORDS, lineage, [Lineage()], seen, arrays, {"terms": bag.terms})
    )
