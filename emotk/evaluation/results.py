"""Results of evaluate, named on the command line as NAME=FILE.json."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from emotk.errors import EmotkError, excerpt
from emotk.tables.text.lists import read_lines

PROTOCOLS = {
    "in-sample": "IN-SAMPLE: the models were trained on test utterances",
    "held-out": "held-out: training speakers, each scored by a model fitted without them, "
    "but the penalty was chosen on these scores",
    "speaker-dependent": "speaker-dependent: the models were trained on test speakers",
    "unknown": "overlap with training is not known: speakers or lineage are missing",
    "speaker-independent": "speaker-independent: no test speaker or audio was in training",
}
BASELINES = ("random_equal_priors", "random_using_priors")
_SIGNS_OF_DAMAGE = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    ArithmeticError,
    RuntimeError,
)
Result = dict[str, Any]
Results = Mapping[str, Result]


def is_of_ratings(result: Mapping[str, Any]) -> bool:
    return "targets" in result


@contextmanager
def refusing_damage(*names: str) -> Iterator[None]:
    """Turn the failure to use a missing or mistyped field of these results into an error."""
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        raise EmotkError(
            f"{' or '.join(names)} is not a result of evaluate --json, or is damaged "
            f"({type(error).__name__}: {error}). Run evaluate again."
        ) from None


def _read_result(path: str) -> Result:
    """Only the headline is checked here. Use the rest within `refusing_damage`."""
    result: Result = json.loads("".join(line for _, line in read_lines(path)))
    headline = result["ccc" if is_of_ratings(result) else "uar"]
    if not (result["protocol"] in PROTOCOLS and result["count"] > 0 and abs(headline) < 1.001):
        raise ValueError("an impossible protocol, count or score")
    return result


def _baseline(result: Result, name: str, path: str) -> Result:
    """A random baseline has the test's counts, but no protocol, interval or probabilities."""
    if is_of_ratings(result):
        raise EmotkError(f"{path} is a result of ratings, which has no #{name}.")
    of_system = ("interval", "against", "scores", "top_probability", "by")
    kept = {key: value for key, value in result.items() if key not in of_system}
    return kept | dict(result[name]) | {"protocol": ""}


def read_results(arguments: Iterable[str]) -> dict[str, Result]:
    results = {}
    for argument in arguments:
        name, _, given = argument.rpartition("=")
        path, _, baseline = given.rpartition("#")
        if baseline not in BASELINES or not path:
            path, baseline = given, ""
        if (name or path) in results:
            raise EmotkError(f"two results are named {excerpt(name or path)}.")
        with refusing_damage(path):
            result = _read_result(path)
            results[name or path] = _baseline(result, baseline, path) if baseline else result
    require_one_kind(results.values())
    return results


def require_one_kind(reports: Iterable[Result]) -> None:
    if len({is_of_ratings(each) for each in reports}) > 1:
        raise EmotkError("results of classes and of ratings cannot share a table. Give one kind.")
