"""One back-off n-gram a class (Neiberg 2006). Each is stored as the lines of its ARPA file."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from emotk.arrays import Floats
from emotk.errors import counted
from emotk.models import ngram
from emotk.steps.classifiers.text_classifier import TextClassifier, require_words, sentence_of
from emotk.steps.supervision import Supervision
from emotk.steps.training import Learned
from emotk.tables.entry import Table
from emotk.tables.formats import kaldi_text
from emotk.tables.formats.arpa import arpa_lines, parse_arpa
from emotk.tables.lineage import Lineage
from emotk.tables.node import GIVEN, Node
from emotk.tables.training_set import TrainingSet

log = logging.getLogger(__name__)


def _arpa_texts(models: Mapping[str, ngram.Ngram]) -> dict[str, list[str]]:
    return {f"arpa_{at}": list(arpa_lines(models[name])) for at, name in enumerate(sorted(models))}


class Ngrams(TextClassifier):
    kind, command = "ngrams", "train-ngram"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.models = {
            name: parse_arpa(enumerate(node.text(f"arpa_{at}"), 1), node.name)
            for at, name in enumerate(node.lineage.classes)
        }
        self.tokenize = str(node.lineage.operations[-1].settings.get("tokenize", "words"))
        # A word that only some classes know would cost the others nothing.
        self.vocabulary = set.intersection(*(each.vocabulary() for each in self.models.values()))

    def score_sentences(self, sentences: Sequence[Sequence[str]]) -> Floats:
        models, known = self.models.values(), self.vocabulary
        return np.array([[m.average_log_likelihood(s, known) for m in models] for s in sentences])

    @classmethod
    def learn(
        cls, tables: Sequence[Table], settings: ngram.NgramSettings, truth: Supervision
    ) -> Learned:
        (table,) = tables
        sentences = {entry.key: sentence_of(entry, settings.tokenize) for entry in table}
        require_words(list(sentences.values()), table)
        vocabulary = {word for words in sentences.values() for word in words}
        models = {}
        for name in truth.names:
            own = [words for key, words in sentences.items() if truth.labels[key] == name]
            models[name] = ngram.train(own, vocabulary, settings)
        log.info(
            "%s, %s",
            counted(len(sentences), "utterance"),
            counted(len(vocabulary), "distinct word"),
        )
        return Learned({}, truth.lineage(), _arpa_texts(models))

    @classmethod
    def imported(cls, models: Mapping[str, ngram.Ngram], tokenize: str) -> Node:
        """Another tool's models, whose training set is not known."""
        output = Lineage(classes=tuple(sorted(models)))
        lineage = output.then("convert-ngram", {"tokenize": tokenize}, is_learned=True)
        text = Node(GIVEN, kaldi_text.LINEAGE)
        return Node(cls.kind, lineage, [text], TrainingSet.unknown(), texts=_arpa_texts(models))
