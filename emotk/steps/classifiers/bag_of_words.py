"""Logistic regression on the TF-IDF of a transcript's word and letter n-grams."""

from collections.abc import Sequence

from emotk.arrays import Floats
from emotk.models import bag_of_words, linear
from emotk.models.bag_of_words import BagOfWords, TextSettings
from emotk.steps.classifiers.text_classifier import TextClassifier, require_words, sentence_of
from emotk.steps.supervision import Supervision
from emotk.steps.training import Learned
from emotk.tables.entry import Table
from emotk.tables.node import Node

_FOLDS = 5
_IDF = "rarity"
"""Its name in model files."""


class WordClassifier(TextClassifier):
    kind, command = "bag-of-words", "train-text"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        terms, order = node.text("terms"), node.settings(TextSettings).order
        self._bag = BagOfWords(terms, node.array(_IDF, len(terms)), order)
        self._weights = node.array("weights", len(terms) + 1, len(node.lineage.classes))
        self.vocabulary = set(terms)

    def score_sentences(self, sentences: Sequence[Sequence[str]]) -> Floats:
        return linear.apply(self._weights, self._bag.vectors(sentences))

    @classmethod
    def learn(
        cls, tables: Sequence[Table], settings: TextSettings, truth: Supervision, threads: int
    ) -> Learned:
        (table,) = tables
        entries = sorted(table, key=lambda entry: entry.key)
        sentences = [sentence_of(entry, cls.tokenize) for entry in entries]
        require_words(sentences, table)
        folds = truth.folds(entries) % _FOLDS
        bag, weights, scores = bag_of_words.train(
            sentences, truth.class_indices(), folds, settings, threads
        )
        arrays, held_out = {_IDF: bag.idf, "weights": weights}, truth.held_out(entries, scores)
        return Learned(arrays, truth.lineage(), {"terms": bag.terms}, held_out)
