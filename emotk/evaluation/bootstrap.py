"""95% percentile-bootstrap intervals, for any metric that is a function of sums over utterances."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from emotk.arrays import Floats

DRAWS = 2000
_MAX_UNITS, _BLOCKS = 2000, 1000

Metrics = Callable[[Floats], Mapping[str, Floats]]
"""Maps sums shaped (replicates, ...) to each metric's value in each replicate."""


def ratio(numerator: Any, denominator: Any) -> Any:
    """The quotient, or 0 where there is nothing to divide by."""
    return np.divide(
        numerator, denominator, out=np.zeros(np.shape(numerator)), where=denominator > 0
    )


def estimate(metrics: Metrics, terms: Floats, speakers: Sequence[str]) -> dict[str, Any]:
    """The metrics of the sum of `terms` (utterances, ...), with their intervals under "interval".

    Speakers are resampled if there are several, else utterances. Utterances of no known speaker
    may all be one person's, so they are drawn together.
    """
    random = np.random.default_rng(0)
    place = {name: at for at, name in enumerate(sorted(set(speakers)))}
    by_speaker = len(place.keys() - {""}) > 1
    units = np.array([place[each] for each in speakers]) if by_speaker else np.arange(len(terms))
    if units.max() >= _MAX_UNITS:
        # Random blocks of independent units give sums of the same variance, at a bounded cost.
        units = (random.permutation(units.max() + 1) % _BLOCKS)[units]
    columns = terms.reshape(len(terms), -1).T
    sums = np.column_stack([np.bincount(units, column) for column in columns])
    # Units with equal sums share a cell of the multinomial, which makes the draws quicker.
    kinds, sizes = np.unique(sums, axis=0, return_counts=True)
    draws = random.multinomial(sizes.sum(), sizes / sizes.sum(), DRAWS)
    drawn = metrics(np.vstack([sums.sum(axis=0), draws @ kinds]).reshape(-1, *terms.shape[1:]))
    limits = {
        name: np.moveaxis(np.quantile(each[1:], [0.025, 0.975], axis=0), 0, -1).tolist()
        for name, each in drawn.items()
    }
    return {
        **{name: each[0].tolist() for name, each in drawn.items()},
        "interval": {**limits, "resampled": "speakers" if by_speaker else "utterances"},
    }
