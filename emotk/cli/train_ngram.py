import logging
from typing import Any

import click

from emotk.cli._command import command, make_settings, settings_options
from emotk.errors import EmotkError, counted
from emotk.models import ngram
from emotk.tables.lineage import Step
from emotk.tables.lists import read_labels, require_classes
from emotk.tables.model_file import write_model
from emotk.tables.seen import Seen
from emotk.tables.text import pack_ngrams, read_transcripts

log = logging.getLogger(__name__)


@command("train-ngram --smoothing katz data/train/text data/train/utt2label ngrams.h5")
@settings_options(ngram.NgramSettings)
@click.argument("text")
@click.argument("utt2label")
@click.argument("model")
def main(text: str, utt2label: str, model: str, **options: Any) -> None:
    """Train one back-off n-gram a class, over a shared vocabulary.

    It learns from the utterances in UTT2LABEL; TEXT may hold others too.
    """
    settings = make_settings(ngram.NgramSettings, options)
    labels = read_labels(utt2label)
    classes = require_classes(labels.values(), utt2label)
    sentences: dict[str, list[list[str]]] = {name: [] for name in classes}
    vocabulary: set[str] = set()
    seen = Seen()
    for entry, transcript in read_transcripts(text, labels):
        seen.add(entry)
        words = ngram.tokens_of(transcript, settings.tokenize)
        sentences[labels[entry.key]].append(words)
        vocabulary.update(words)
    if not vocabulary:
        raise EmotkError(f"{text} has no words for the utterances in {utt2label}.")
    models = {name: ngram.train(each, vocabulary, settings) for name, each in sentences.items()}
    write_model(model, pack_ngrams(models, Step("train-ngram", settings.as_options()), seen))
    log.info("%s, %s", counted(len(labels), "utterance"), counted(len(vocabulary), "distinct word"))
