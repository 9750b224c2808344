"""Class-balanced logistic regression on the TF-IDF of word n-grams and character n-grams."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emotk.arrays import Booleans, Floats, Integers
from emotk.errors import EmotkError
from emotk.models import logistic
from emotk.models.held_out import balanced_weights, best_held_out
from emotk.models.linear import apply
from emotk.models.ngram import END, START
from emotk.parallel import ordered_map
from emotk.settings import Settings, setting

_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1)
_CHARACTER_ORDERS = (3, 4)
_TYPICAL_VARIANCE = 0.05
"""A typical p (1 - p) of a fitted model, for estimating the diagonal of the Hessian."""
_TOLERANCE = 1e-5


@dataclass(frozen=True)
class TextSettings(Settings):
    order: int = setting(2, "Words in the longest n-gram.", low=1, high=5)
    min_count: int = setting(2, "Leave out terms that occur in fewer utterances than this.", low=1)


def terms_of(words: Sequence[str], order: int) -> Iterator[str]:
    padded = [START, *words, END]
    yield from words
    for length in range(2, order + 1):
        yield from (" ".join(padded[at : at + length]) for at in range(len(padded) - length + 1))
    for word in (f" {each} " for each in words if len(each) > 2):
        for n in _CHARACTER_ORDERS:  # the tab tells a character n-gram from a word spelled alike
            yield from ("\t" + word[at : at + n] for at in range(len(word) - n + 1))


@dataclass(frozen=True)
class BagOfWords:
    terms: Sequence[str]
    idf: Floats
    """The inverse document frequency of each term."""
    order: int

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {term: at for at, term in enumerate(self.terms)}

    @cached_property
    def _is_character_gram(self) -> Booleans:
        return np.array([term.startswith("\t") for term in self.terms], bool)

    def vectors(self, sentences: Sequence[Sequence[str]]) -> Any:
        """Sparse (sentences, terms). Word and character n-grams are L2-normalised separately."""
        from scipy.sparse import csr_array

        known = self._columns
        found = [{known[t] for t in terms_of(s, self.order) if t in known} for s in sentences]
        rows = np.repeat(np.arange(len(found)), [len(each) for each in found])
        columns = np.array([at for each in found for at in sorted(each)], np.int64)
        parts, idf = 2 * rows + self._is_character_gram[columns], self.idf[columns]
        values = idf / np.sqrt(np.bincount(parts, idf**2))[parts]
        return csr_array((values, (rows, columns)), (len(found), len(self.terms)))


def _fit(vectors: Any, truth: Integers, penalty: float, start: Floats) -> Floats:
    """Weights shaped (terms + 1, classes). The last row is the constant, which has no penalty."""
    shares = balanced_weights(truth) * len(truth)
    # Diagonal preconditioning, so that the number of L-BFGS steps does not grow with the corpus.
    penalties = np.append(np.full(vectors.shape[1], penalty), 0)[:, None]
    curvatures = np.append(shares @ vectors**2, len(truth))[:, None] * _TYPICAL_VARIANCE
    units = (curvatures + penalties) ** -0.5
    return units * logistic.fit(
        lambda theta: apply(theta * units, vectors),
        lambda errors: np.vstack([vectors.T @ errors, errors.sum(axis=0)]) * units,
        np.eye(start.shape[1])[truth],
        shares,
        penalties * units**2,
        start / units,
        tolerance=_TOLERANCE,
    )


def train(
    sentences: Sequence[Sequence[str]],
    truth: Integers,
    folds: Integers,
    settings: TextSettings,
    threads: int = 1,
) -> tuple[BagOfWords, Floats, Floats]:
    """The terms, their weights, and each sentence's scores from a model without its fold."""
    counts = Counter(term for words in sentences for term in set(terms_of(words, settings.order)))
    terms = sorted(term for term, count in counts.items() if count >= settings.min_count)
    if not terms:
        raise EmotkError(f"no word is in {settings.min_count} utterances. Lower --min-count.")
    idf = 1 + np.log((1 + len(sentences)) / (1 + np.array([counts[term] for term in terms])))
    bag = BagOfWords(terms, idf, settings.order)
    vectors, zero = bag.vectors(sentences), np.zeros((len(terms) + 1, int(truth.max()) + 1))
    scores = np.empty((len(_PENALTIES), len(truth), zero.shape[1]))
    parts = [folds == number for number in np.unique(folds)]

    def scores_of(held: Booleans) -> list[Floats]:
        fits: list[Floats] = [zero]
        training, test = vectors[~held], vectors[held]
        for penalty in _PENALTIES:
            fits.append(_fit(training, truth[~held], penalty, fits[-1]))
        return [apply(weights, test) for weights in fits[1:]]

    for held, found in zip(parts, ordered_map(scores_of, parts, threads), strict=True):
        scores[:, held] = found
    differences = scores - scores.mean(axis=2, keepdims=True)
    best = best_held_out(differences, np.eye(zero.shape[1])[truth], balanced_weights(truth))
    return bag, _fit(vectors, truth, _PENALTIES[best], zero), scores[best]
