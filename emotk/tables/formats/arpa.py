"""N-gram models in the ARPA format."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from emotk.errors import EmotkError, excerpt
from emotk.models.ngram import END, LOG_ZERO, Ngram

_SPACES = " \t\r\n"
"""Only these separate words. Python's own `split` would also cut at a no-break space."""
_FIELD = re.compile(f"[^{_SPACES}]+")


def arpa_lines(model: Ngram) -> Iterator[str]:
    sizes = Counter(map(len, model.probabilities))
    orders = range(1, max(sizes) + 1)
    yield "\\data\\"
    yield from (f"ngram {order}={sizes[order]}" for order in orders)
    for order in orders:
        yield from ("", f"\\{order}-grams:")
        for gram in sorted(gram for gram in model.probabilities if len(gram) == order):
            backoff = f"\t{model.backoffs[gram]:.7g}" if gram in model.backoffs else ""
            yield f"{model.probabilities[gram]:.7g}\t{' '.join(gram)}{backoff}"
    yield from ("", "\\end\\")


def _add(model: Ngram, fields: list[str]) -> None:
    gram = tuple(fields[1 : model.order + 1])
    numbers = fields[:1] + fields[model.order + 1 :]
    probability, *backoff = (max(float(each), LOG_ZERO) for each in numbers)
    if len(gram) < model.order or len(backoff) > 1 or not math.isfinite(probability + sum(backoff)):
        raise ValueError
    model.probabilities[gram] = probability
    if backoff:
        model.backoffs[gram] = backoff[0]


def parse_arpa(lines: Iterable[tuple[int, str]], name: str) -> Ngram:
    model = Ngram(order=0)
    claimed: Counter[int] = Counter()
    has_begun = False
    for number, raw in lines:
        line = raw.strip(_SPACES)
        if not has_begun or not line:
            has_begun = has_begun or line == "\\data\\"
        elif line == "\\end\\":
            break
        elif section := re.fullmatch(r"\\([1-9])-grams:", line):
            model.order = int(section[1])
        elif not model.order and (size := re.fullmatch(r"ngram\s+(\d)\s*=\s*(\d{1,12})", line)):
            claimed[int(size[1])] = int(size[2])
        else:
            try:
                _add(model, _FIELD.findall(line))
            except ValueError:
                raise EmotkError(
                    f"{name}, line {number}: {excerpt(line)} is not a log probability, "
                    f"{model.order} words and perhaps a back-off weight."
                ) from None
    else:
        raise EmotkError(f"{name} lacks \\data\\ or \\end\\: it is cut short, or not an ARPA file.")
    if Counter(map(len, model.probabilities)) != claimed:
        raise EmotkError(f"{name} does not hold the numbers of n-grams that its header states.")
    if (END,) not in model.probabilities:
        raise EmotkError(f"{name} has no unigram {END}, so it cannot score a sentence.")
    model.order = max(claimed)
    return model
