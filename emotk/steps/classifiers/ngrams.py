"""One back-off n-gram a class (Neiberg 2006). Each is stored as the lines of its ARPA file."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from emotk.arrays import Floats
from emotk.errors import counted
from emotk.models import ngram
from emotk.steps.classifiers.text_classifier import TextClassifier, require_words, sentence_of
from emotk.steps.supervision import Supervision
from emotk.tables.entry import Table
from emotk.tables.formats.arpa import arpa_lines, parse_arpa
from emotk.tables.lineage import Lineage, Step
from emotk.tables.model_file import ModelFile
from emotk.tables.training_set import Seen

log = logging.getLogger(__name__)
KIND = "ngrams"


def pack(models: Mapping[str, ngram.Ngram], step: Step, seen: Seen) -> ModelFile:
    classes = tuple(sorted(models))
    texts = {f"arpa_{at}": list(arpa_lines(models[name])) for at, name in enumerate(classes)}
    return ModelFile(KIND, Lineage((step,), classes=classes), [Lineage()], seen, {}, texts)


class Ngrams(TextClassifier):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        self.models = {
            name: parse_arpa(enumerate(file.text(f"arpa_{at}"), 1), file.name)
            for at, name in enumerate(file.lineage.classes)
        }
        # A word that only some classes know would be a free pass for the others.
        self.vocabulary = set.intersection(*(each.vocabulary() for each in self.models.values()))

    def score_sentences(self, sentences: Sequence[Sequence[str]]) -> Floats:
        models, known = self.models.values(), self.vocabulary
        return np.array([[m.average_log_likelihood(s, known) for m in models] for s in sentences])


def train(table: Table, truth: Supervision, settings: ngram.NgramSettings) -> ModelFile:
    seen = Seen()
    sentences = {entry.key: sentence_of(entry, settings.tokenize) for entry in seen.adding(table)}
    require_words(list(sentences.values()), table)
    vocabulary = {word for words in sentences.values() for word in words}
    models = {
        name: ngram.train(
            [words for key, words in sentences.items() if truth.labels[key] == name],
            vocabulary,
            settings,
        )
        for name in truth.names
    }
    log.info(
        "%s, %s", counted(len(sentences), "utterance"), counted(len(vocabulary), "distinct word")
    )
    return pack(models, Step("train-ngram", settings.as_options()), seen)
