"""Several raters: majority labels, mean ratings, and how well the raters agree."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import combinations

import numpy as np

from emotk.corpora.manifest.columns import ManifestRow, meaning_of
from emotk.data.ratings import parse_rating
from emotk.errors import EmotkError, excerpt, some, tallied
from emotk.tables.text.names import column_name, folded, one_spelling
from emotk.tables.text.sheets import is_missing

Votes = Mapping[str, Mapping[str, str]]
"""Labels or ratings, by utterance and then by rater. A rater may have skipped an utterance."""

_MAX_RATERS_FOR_KAPPA = 5
_LIKE_A_RATER = re.compile(r"rater|annotator|label|judge|coder|listener|emotion", re.IGNORECASE)


def rater_columns(headings: Collection[str], given: Sequence[str]) -> dict[str, list[str]]:
    """The headings that --raters names, by the column that they make together.

    A value is a list of patterns. `NAME=` before one names the column for it and those after it.
    """
    groups: dict[str, list[str]] = defaultdict(list)
    for value in given:
        column = "label"
        for item in value.split(","):
            name, _, pattern = item.rpartition("=")
            column = meaning_of(name) or column_name(name) or column
            found = [each for each in headings if fnmatchcase(folded(each), folded(pattern))]
            if not found:
                raise EmotkError(
                    f"--raters names {excerpt(pattern)}, but the table's other columns are "
                    f"{some(headings, 20) or 'none'}."
                )
            groups[column] += [each for each in found if each not in groups[column]]
    return groups


def refuse_unnamed_raters(record: ManifestRow) -> None:
    """For a table with no label. `rater1` may hold a vote, a rating or the rater's name."""
    if len(found := list(filter(_LIKE_A_RATER.search, record.others))) > 1:
        raise EmotkError(
            f"{record.where}: there is no label, but {some(found)} may be raters' votes.\nName "
            "the raters' columns with --raters A,B,C, or the label's with --column label=HEADING."
        )


def _without_abstentions(votes: Votes) -> dict[str, dict[str, str]]:
    cast = {k: {r: v for r, v in row.items() if not is_missing(v)} for k, row in votes.items()}
    return {key: row for key, row in cast.items() if row}


def cohen_kappa(first: Sequence[str], second: Sequence[str]) -> float:
    """Agreement of two labellers beyond chance. It is NaN if both always say the same thing."""
    names, codes = np.unique([first, second], return_inverse=True)
    ours, theirs = codes.reshape(2, -1)
    shares = [np.bincount(each, minlength=len(names)) / len(each) for each in (ours, theirs)]
    chance = float(shares[0] @ shares[1])
    return (float(np.mean(ours == theirs)) - chance) / (1 - chance) if chance < 1 else np.nan


def krippendorff_alpha(units: Sequence[Sequence[str]] | Sequence[Sequence[float]]) -> float:
    """Agreement beyond chance, for any number of raters: nominal for text, else interval.

    alpha = 1 - (sum over units u of D(u) / (n_u - 1)) / (D(all) / (n - 1)), where D sums the
    distances between all pairs of a set's n values. It is NaN if there is nothing to compare.
    """

    def disagreement(values: Sequence[str | float]) -> float:
        count = len(values)
        if isinstance(values[0], str):
            return (count**2 - sum(same**2 for same in Counter(values).values())) / (count - 1)
        numbers = np.array(values, np.float64)
        return 2 * count**2 * float((numbers - numbers[0]).var()) / (count - 1)

    pairable = [unit for unit in units if len(unit) > 1]
    expected = disagreement([value for unit in pairable for value in unit]) if pairable else 0.0
    return 1 - sum(map(disagreement, pairable)) / expected if expected else math.nan


def _label_agreement(votes: Votes) -> list[str]:
    raters = list(dict.fromkeys(rater for row in votes.values() for rater in row))
    alpha = krippendorff_alpha([list(row.values()) for row in votes.values()])
    kappas = []
    for a, b in combinations(raters if len(raters) <= _MAX_RATERS_FOR_KAPPA else (), 2):
        if both := [(row[a], row[b]) for row in votes.values() if a in row and b in row]:
            kappas.append(f"{a} and {b} {cohen_kappa(*zip(*both, strict=True)):.2f}")
    notes = [f"Pair-wise kappa: {', '.join(kappas)}."] if kappas else []
    notes.append(
        f"Labels are the majority of {len(raters)} raters: Krippendorff's alpha {alpha:.2f}."
    )
    cast = [(vote, rater) for row in votes.values() for rater, vote in row.items()]
    users = Counter(vote for vote, _ in set(cast))
    if lone := [vote for vote, _ in cast if users[vote] == 1]:
        notes.append(f"Labels that only one labeller gave, perhaps misspelt: {tallied(lone)}.")
    return notes


def majority_labels(votes: Votes, notes: list[str]) -> dict[str, str]:
    """The label of each utterance for which more than half of its raters chose one."""
    cast = _without_abstentions(votes)
    spelled = iter(one_spelling(vote for row in cast.values() for vote in row.values()))
    cast = {key: {rater: next(spelled) for rater in row} for key, row in cast.items()}
    notes += _label_agreement(cast)
    labels = {}
    for key, row in cast.items():
        label, count = Counter(row.values()).most_common(1)[0]
        if 2 * count > len(row):
            labels[key] = label
    return labels


def mean_ratings(votes: Votes, name: str, notes: list[str]) -> dict[str, str]:
    """The mean of each utterance that anyone rated, as text for its list."""
    cast = _without_abstentions(votes)
    ratings = {
        key: [parse_rating(vote, f"{name} of {key} by {rater}") for rater, vote in row.items()]
        for key, row in cast.items()
    }
    raters = len({rater for row in cast.values() for rater in row})
    alpha = krippendorff_alpha(list(ratings.values()))
    notes.append(f"{name} is the mean of {raters} raters: Krippendorff's alpha {alpha:.2f}.")
    return {key: f"{sum(values) / len(values):.9g}" for key, values in ratings.items()}
