"""What classifiers of transcripts share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, some
from emotk.models.ngram import tokens_of
from emotk.steps.step import Inputs, Step
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import DataKind

_FEW_SENTENCES = 20


def sentence_of(entry: Entry, tokenize: str) -> list[str]:
    return tokens_of(" ".join(entry.symbols), tokenize)


def require_words(sentences: Sequence[Sequence[str]], table: Table) -> None:
    if not any(sentences):
        raise EmotkError(f"{table.name} has no words for the labelled utterances.")


class TextClassifier(Step):
    takes, gives = (DataKind.TEXT,), DataKind.SCORES
    vocabulary: set[str]
    tokenize = "words"

    @abstractmethod
    def score_sentences(self, sentences: Sequence[Sequence[str]]) -> Floats:
        """Shaped (sentences, classes)."""

    def _sentence(self, entry: Entry) -> list[str]:
        return sentence_of(entry, self.tokenize)

    def checked(self, table: Table) -> Iterator[Entry]:
        entries = list(table)
        spoken = (words for words in map(self._sentence, entries) if words)
        unknown = []
        for words in spoken:
            if not self.vocabulary.isdisjoint(words):
                return iter(entries)
            unknown.append(words)
        if len(unknown) > _FEW_SENTENCES:
            examples = some({word for words in unknown for word in words}, 3)
            raise EmotkError(
                f"{self.node.name} knows none of the words, such as {examples}. Check the text."
            )
        return iter(entries)

    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        scores = self.score_sentences([self._sentence(entry) for (entry,) in batch])
        pairs = zip(batch, scores.astype(np.float32), strict=True)
        return [replace(entry, values=row, symbols=()) for (entry,), row in pairs]
