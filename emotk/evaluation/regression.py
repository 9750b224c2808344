"""Evaluating predicted ratings: concordance (CCC), Pearson's r and mean absolute error."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.data.ratings import read_ratings, target_names
from emotk.errors import EmotkError, some
from emotk.evaluation.bootstrap import estimate, ratio
from emotk.evaluation.options import EvaluateOptions
from emotk.evaluation.results import Result
from emotk.evaluation.scored import LabelledScores, UtteranceScores, read_other_system
from emotk.tables.entry import Table
from emotk.tables.text.names import column_name

_MAX_POINTS = 1000


def _terms(ratings: Floats, predictions: Floats) -> Floats:
    """The terms of the sums in `_agreement`. Subtracting the mean rating avoids cancellation."""
    x, y = ratings - ratings.mean(), predictions - ratings.mean()
    return np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y, np.abs(x - y)])


def _agreement(sums: Floats) -> dict[str, Floats]:
    """Lin's CCC = 2 cov(x, y) / (var x + var y + (mean x - mean y)²). A constant side gives 0."""
    _, x, y, xx, yy, xy, error = (sums / sums[:, :1]).T
    var_x, var_y = (
        np.where(m2 - m * m > 1e-12 * m2, m2 - m * m, 0) for m, m2 in ((x, xx), (y, yy))
    )
    covariance = np.where(var_x * var_y > 0, xy - x * y, 0)
    return {
        "ccc": ratio(2 * covariance, var_x + var_y + (x - y) ** 2),
        "pearson": ratio(covariance, np.sqrt(var_x * var_y)),
        "mae": error,
    }


def _difference(sums: Floats) -> dict[str, Floats]:
    ours, theirs = _agreement(sums[:, 0]), _agreement(sums[:, 1])
    return {name: ours[name] - theirs[name] for name in ours}


def _predictions(table: Table, scored: UtteranceScores, targets: Sequence[str]) -> Floats:
    names = [column_name(each) for each in table.lineage.classes]
    if absent := {each for each in targets if column_name(each) not in names}:
        raise EmotkError(f"{table.name} has no column {some(absent)}. It has {some(names, 20)}.")
    predictions = scored.scores[:, [names.index(column_name(each)) for each in targets]]
    if len(bad := np.flatnonzero(~np.isfinite(predictions).all(axis=1))):
        raise EmotkError(
            f"{table.name} lacks a prediction for {some(scored.keys[i] for i in bad)}."
        )
    return predictions


class _Target:
    """One rating, on the utterances that have it."""

    def __init__(self, ratings: Floats, predictions: Floats, speakers: Sequence[str]) -> None:
        self._ratings, self._predictions = ratings, predictions
        self._speakers = np.array(speakers, object)
        self.rated = np.flatnonzero(~np.isnan(ratings))

    def figures(self, among: Integers) -> Result | None:
        places = among[~np.isnan(self._ratings[among])]
        if not len(places):
            return None
        terms = _terms(self._ratings[places], self._predictions[places])
        speakers = self._speakers[places].tolist()
        return {
            "count": len(places),
            "speakers": len(set(speakers) - {""}),
            **estimate(_agreement, terms, speakers),
            "mae_of_mean": float(np.abs(terms[:, 1]).mean()),
        }

    def points(self) -> list[list[float]]:
        """Ratings and predictions for a scatter plot: all, or a random sample of many."""
        places = np.random.default_rng(0).permutation(self.rated)[:_MAX_POINTS]
        pairs = np.column_stack([self._ratings[places], self._predictions[places]]).tolist()
        return [[float(f"{value:.5g}") for value in pair] for pair in pairs]

    def against(self, theirs: Floats) -> Result:
        ratings = self._ratings[self.rated]
        terms = [_terms(ratings, each[self.rated]) for each in (self._predictions, theirs)]
        return estimate(_difference, np.stack(terms, axis=1), self._speakers[self.rated].tolist())


def evaluate_ratings(table: Table, options: EvaluateOptions) -> Result:
    """Each target is judged on the utterances that have its rating."""
    options.refuse("ratings", "merge", "priors", "phones", "cues")
    if options.missing == "wrong":
        raise EmotkError("--missing wrong has no meaning for ratings. Give --missing ignore.")
    if Path(options.truth).is_file():
        raise EmotkError(
            f"{options.truth} is a list, but ratings are read from a data directory. "
            f"Give {Path(options.truth).parent}/ in its place."
        )
    names = target_names(options.target or "") or table.lineage.classes
    rated = read_ratings(options.truth, names)
    labelled = LabelledScores(table, rated, options)
    scored = UtteranceScores(labelled, table, options)
    if not rated:
        raise EmotkError(f"{options.truth} has no ratings of {some(names)}.")
    coverage = labelled.coverage("utterance")
    ratings = np.array([rated[key] for key in scored.keys])
    predictions = _predictions(table, scored, names)
    targets = {
        name: _Target(ratings[:, at], predictions[:, at], scored.speakers)
        for at, name in enumerate(names)
    }
    if unrated := [name for name, target in targets.items() if not len(target.rated)]:
        raise EmotkError(f"no utterance of {table.name} has a rating of {some(unrated)}.")

    def figures(places: Integers) -> Result:
        found = {name: own for name, each in targets.items() if (own := each.figures(places))}
        return {"count": len(places), "targets": found}

    result = coverage | figures(np.arange(len(ratings)))
    result["ccc"] = float(np.mean([each["ccc"] for each in result["targets"].values()]))
    result["points"] = {name: target.points() for name, target in targets.items()}
    result["by"] = options.breakdown(scored.keys, scored.speakers, figures)
    if options.against:
        other, other_scores, about = read_other_system(options, scored.keys)
        theirs = _predictions(other, other_scores, names).T
        differences = {name: targets[name].against(theirs[at]) for at, name in enumerate(names)}
        result["against"] = {**about, "targets": differences}
    return result
