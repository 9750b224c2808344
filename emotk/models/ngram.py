"""Back-off n-gram models: Good-Turing/Katz as in SRILM, or interpolated Witten-Bell."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from emotk.errors import EmotkError
from emotk.settings import Settings, setting

START, END = "<s>", "</s>"
LOG_ZERO = -99.0
TOKENIZERS = ("words", "whitespace")
Gram = tuple[str, ...]

_GOOD_TURING_LIMIT = 7
_NO_MASS = 3e-6
_TOKEN = re.compile(r"<[^<>\s]+>|\[[^\[\]\s]+\]|[!?.]|\S+?(?=[\s!?.<\[]|$)")


@dataclass(frozen=True)
class NgramSettings(Settings):
    order: int = setting(3, "Words in the longest n-gram.", low=1, high=9)
    smoothing: str = setting(
        "witten-bell",
        "katz: Good-Turing with Katz back-off, as in SRILM. witten-bell: interpolated Witten-Bell.",
        choices=["katz", "witten-bell"],
    )
    min_counts: str = setting(
        "auto",
        "Minimum count of an n-gram of each order, such as 1,1,2; the last applies to higher "
        "orders too. auto means SRILM's 1,1,2 for katz, else 1,2.",
    )
    tokenize: str = setting(
        "words",
        "words: lower case, keeping <noises>, [noises] and ! ? . but no other punctuation. "
        "whitespace: split at spaces, and change nothing.",
        choices=TOKENIZERS,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_counts == "auto":
            object.__setattr__(self, "min_counts", "1,1,2" if self.smoothing == "katz" else "1,2")
        if not re.fullmatch(r"[1-9][0-9]{0,8}(,[1-9][0-9]{0,8})*", self.min_counts):
            raise EmotkError(
                f"--min-counts is {self.min_counts}, but must be counts such as 1,1,2."
            )

    def min_count(self, order: int) -> int:
        return int(self.min_counts.split(",")[:order][-1])


class _Punctuation(dict[int, str]):
    """For str.translate: one apostrophe, and a space for marks that carry no emotion."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        is_mark = unicodedata.category(character)[0] in "PC" and character not in "!?.'[]/_-"
        self[code] = "'" if character in "’‘\x92" else " " if is_mark else character
        return self[code]


_PUNCTUATION = _Punctuation()


def tokens_of(text: str, tokenize: str) -> list[str]:
    if tokenize == "words":
        plain = unicodedata.normalize("NFKC", text).lower().translate(_PUNCTUATION)
        tokens = [token.strip("'-/_") for token in _TOKEN.findall(plain)]
    else:
        tokens = text.split()
    return [token for token in tokens if token not in ("", START, END)]


@dataclass
class Ngram:
    """What an ARPA file holds: log10 probabilities, and log10 back-off weights."""

    order: int
    probabilities: dict[Gram, float] = field(default_factory=dict)
    backoffs: dict[Gram, float] = field(default_factory=dict)

    def vocabulary(self) -> set[str]:
        return {gram[0] for gram in self.probabilities if len(gram) == 1}

    def log10(self, gram: Gram) -> float:
        """log10 P(last word | the words before it), backing off to shorter contexts."""
        penalty = 0.0
        for first in range(len(gram)):
            if (known := self.probabilities.get(gram[first:])) is not None:
                return penalty + known
            penalty += self.backoffs.get(gram[first:-1], 0.0)
        return LOG_ZERO

    def average_log_likelihood(self, words: Sequence[str], vocabulary: Collection[str]) -> float:
        """The mean natural-log probability per token, </s> included. OOV words are skipped."""
        padded = (START, *words, END)
        scores = [
            self.log10(padded[max(0, end - self.order) : end])
            for end in range(2, len(padded) + 1)
            if padded[end - 1] in vocabulary
        ]
        return math.log(10) * sum(scores) / max(len(scores), 1)


def count_grams(sentences: Iterable[Sequence[str]], length: int) -> Counter[Gram]:
    counts: Counter[Gram] = Counter()
    for words in sentences:
        padded = (START, *words, END)
        counts.update(padded[first : first + length] for first in range(len(padded) - length + 1))
    del counts[START,]
    return counts


def good_turing(counts: Iterable[int], limit: int) -> dict[int, float]:
    """Katz's discount for each count up to `limit`; a count that is left out keeps its mass."""
    count_of_counts = Counter(counts)
    while limit > 0 and not count_of_counts[limit + 1]:
        limit -= 1
    singletons = count_of_counts[1]
    if not singletons or (common := (limit + 1) * count_of_counts[limit + 1] / singletons) == 1:
        return {}
    discounts = {}
    for count in filter(count_of_counts.get, range(1, limit + 1)):
        turing = (count + 1) * count_of_counts[count + 1] / (count * count_of_counts[count])
        discount = (turing - common) / (1 - common)
        if turing <= 1 and _NO_MASS < discount <= 1:
            discounts[count] = discount
    return discounts


def _estimate(
    counts: Mapping[str, int],
    lower: Mapping[str, float],
    discounts: Mapping[int, float] | None,
    is_complete: bool,
) -> dict[str, float]:
    """P(word | context) from `lower`, the next lower order's. Witten-Bell if no `discounts`."""
    total = sum(counts.values())
    if discounts is None:
        kinds = len(counts)
        return {word: (counts[word] + kinds * lower[word]) / (total + kinds) for word in lower}
    kept = {word: counts[word] * discounts.get(counts[word], 1.0) for word in lower}
    if not is_complete and 1 - sum(kept.values()) / total < _NO_MASS:
        total += 1
    return {word: mass / total for word, mass in kept.items()}


def _add_context(
    model: Ngram, context: Gram, listed: dict[str, float], unseen_lower_mass: float
) -> None:
    left_over = 1 - math.fsum(listed.values())
    if unseen_lower_mass > 1e-12:
        model.backoffs[context] = math.log10(max(left_over, 1e-99) / unseen_lower_mass)
    else:
        listed = {word: probability / (1 - left_over) for word, probability in listed.items()}
    for word, probability in listed.items():
        model.probabilities[(*context, word)] = math.log10(probability)


def train(
    sentences: Sequence[Sequence[str]], vocabulary: Collection[str], settings: NgramSettings
) -> Ngram:
    """Estimate a model in which each word of `vocabulary`, and the sentence end, is possible."""
    words = sorted({*vocabulary, END})
    model = Ngram(settings.order, {(word,): -math.log10(len(words)) for word in words})
    uniform = dict(model.probabilities)
    for length in range(1, settings.order + 1):
        counts = count_grams(sentences, length)
        limit = 1 if length == 1 else _GOOD_TURING_LIMIT
        discounts = good_turing(counts.values(), limit) if settings.smoothing == "katz" else None
        following: dict[Gram, dict[str, int]] = {}
        for gram in sorted(counts):
            following.setdefault(gram[:-1], {})[gram[-1]] = counts[gram]
        min_count = settings.min_count(length)
        for context, after in following.items():
            # ARPA readers need an n-gram's prefix and suffix to be listed too.
            lower = {
                word: 10 ** model.probabilities[(*context[1:], word)]
                for word, count in after.items()
                if count >= min_count and (*context[1:], word) in model.probabilities
            }
            if lower and (length == 1 or context in model.probabilities):
                listed = _estimate(after, lower, discounts, len(lower) == len(words))
                _add_context(model, context, listed, 1 - math.fsum(lower.values()))
        if length == 1:
            # Unigrams back off to the uniform distribution, which ARPA cannot say: list them all.
            weight = model.backoffs.pop((), 0.0)
            for gram, probability in uniform.items():
                if counts[gram] < min_count:
                    model.probabilities[gram] = weight + probability
            model.probabilities[START,] = LOG_ZERO
    return model
