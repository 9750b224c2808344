"""Class-balanced logistic regression on the TF-IDF of word n-grams, and of letters within words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from emotk.arrays import Booleans, Floats, Integers
from emotk.errors import EmotkError
from emotk.models import logistic
from emotk.models.held_out import best_held_out
from emotk.models.linear import apply
from emotk.models.ngram import END, START
from emotk.parallel import ordered_map
from emotk.settings import Settings, setting

_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1)
_LETTERS = (3, 4)


@dataclass(frozen=True)
class TextSettings(Settings):
    order: int = setting(2, "Words in the longest n-gram.", low=1, high=5)
    min_count: int = setting(2, "Leave out terms that are in fewer utterances.", low=1)


def terms_of(words: Sequence[str], order: int) -> Iterator[str]:
    padded = [START, *words, END]
    yield from words
    for length in range(2, order + 1):
        yield from (" ".join(padded[at : at + length]) for at in range(len(padded) - length + 1))
    for word in (f" {each} " for each in words if len(each) > 2):
        # The tab keeps letters apart from a word that is spelled alike.
        yield from ("\t" + word[at : at + n] for n in _LETTERS for at in range(len(word) - n + 1))


@dataclass(frozen=True)
class BagOfWords:
    terms: Sequence[str]
    rarity: Floats
    """The inverse document frequency of each term."""
    weights: Floats
    """(terms + 1, classes); the last row is the constant."""

    def vectors(self, sentences: Sequence[Sequence[str]], order: int) -> Any:
        """Sparse rows. The words' part and the letters' part each have length 1."""
        from emotk.models.sparse import Sparse

        place = {term: at for at, term in enumerate(self.terms)}
        found = [
            sorted({place[t] for t in terms_of(words, order) if t in place}) for words in sentences
        ]
        rows = np.repeat(np.arange(len(found)), [len(each) for each in found])
        columns = np.array([at for each in found for at in each], np.int64)
        parts = 2 * rows + np.array([term.startswith("\t") for term in self.terms], bool)[columns]
        values = (
            self.rarity[columns] / np.sqrt(np.bincount(parts, self.rarity[columns] ** 2))[parts]
        )
        return Sparse(rows, columns, values, (len(found), len(self.terms)))


def train(
    sentences: Sequence[Sequence[str]],
    truth: Integers,
    folds: Integers,
    settings: TextSettings,
    threads: int = 1,
) -> tuple[BagOfWords, Floats]:
    """The model, and each sentence's scores from a model that was fitted without its fold."""
    counts = Counter(term for words in sentences for term in set(terms_of(words, settings.order)))
    terms = sorted(term for term, count in counts.items() if count >= settings.min_count)
    if not terms:
        raise EmotkError(f"no word is in {settings.min_count} utterances. Lower --min-count.")
    rarity = 1 + np.log((1 + len(sentences)) / (1 + np.array([counts[term] for term in terms])))
    zero: Floats = np.zeros((len(terms) + 1, int(truth.max()) + 1))
    vectors = BagOfWords(terms, rarity, zero).vectors(sentences, settings.order)
    scores = np.empty((len(_PENALTIES), len(truth), zero.shape[1]))
    parts = [folds == number for number in np.unique(folds)]

    def scores_of(held: Booleans) -> list[Floats]:
        fits, training, test = [zero], vectors[~held], vectors[held]
        for penalty in _PENALTIES:
            fits.append(logistic.fit(training, truth[~held], penalty, fits[-1]))
        return [apply(weights, test) for weights in fits[1:]]

    for held, found in zip(parts, ordered_map(scores_of, parts, threads), strict=True):
        scores[:, held] = found
    best = best_held_out(scores, truth)
    weights = logistic.fit(vectors, truth, _PENALTIES[best], zero)
    return BagOfWords(terms, rarity, weights), scores[best]
