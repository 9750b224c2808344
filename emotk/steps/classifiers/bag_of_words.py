"""Logistic regression on the TF-IDF of a transcript's word and letter n-grams."""

from collections.abc import Sequence

from emotk.arrays import Floats
from emotk.models import bag_of_words, linear
from emotk.models.bag_of_words import BagOfWords, TextSettings
from emotk.steps.classifiers.text_classifier import TextClassifier, require_words, sentence_of
from emotk.steps.supervision import Supervision, Trained
from emotk.tables.entry import Table
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import ModelFile
from emotk.tables.training_set import Seen

KIND = "bag-of-words"
_FOLDS = 5
_IDF = "rarity"
"""Its name in model files."""


class WordClassifier(TextClassifier):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        terms, order = file.text("terms"), file.settings(TextSettings).order
        self._bag = BagOfWords(terms, file.array(_IDF, len(terms)), order)
        self._weights = file.array("weights", len(terms) + 1, len(file.lineage.classes))
        self.vocabulary = set(terms)

    def score_sentences(self, sentences: Sequence[Sequence[str]]) -> Floats:
        return linear.apply(self._weights, self._bag.vectors(sentences))


def train(table: Table, truth: Supervision, settings: TextSettings, threads: int) -> Trained:
    seen = Seen()
    entries = sorted(seen.adding(table), key=lambda entry: entry.key)
    sentences = [sentence_of(entry, "words") for entry in entries]
    require_words(sentences, table)
    folds = truth.folds(entries) % _FOLDS
    bag, weights, scores = bag_of_words.train(
        sentences, truth.class_indices(), folds, settings, threads
    )
    lineage = Lineage(classes=truth.names).then("train-text", settings.as_options())
    arrays = {_IDF: bag.idf, "weights": weights}
    file = ModelFile(KIND, lineage, [Lineage()], seen, arrays, {"terms": bag.terms})
    return truth.trained(file, entries, scores)
