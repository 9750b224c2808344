"""Results of evaluate, named on the command line as NAME=FILE.json."""

import json
from collections.abc import Iterable
from numbers import Real
from typing import Any

from emotk.errors import EmotkError, excerpt
from emotk.evaluation.text import PROTOCOLS
from emotk.tables.lists import read_lines

BASELINES = ("random_equal_priors", "random_using_priors")
_OF_BASELINES = tuple(f"#{each}" for each in BASELINES)
Report = dict[str, Any]

# A shape is a type, [the shape of each item], {key: shape} or {str: the shape of each value}.
_FIGURES = dict.fromkeys(("accuracy", "uar", "f1", "macro_f1"), Real)
_PART = {**_FIGURES, "count": int}
_RESULT = {
    **_PART,
    **dict.fromkeys(BASELINES, _FIGURES),
    **dict.fromkeys(("protocol", "unit", "missing"), str),
    **dict.fromkeys(("classes", "covered", "unscored"), [str]),  # noqa: RUF024
    **dict.fromkeys(("ties", "unlabelled"), int),
    "confusion": [[int]],
    "per_class": {str: {"count": int, "recall": Real}},
    "by_speaker": {str: _PART},
    "by_phone": {str: {**_PART, "too_few": bool}},
}


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(each, shape[0]) for each in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            _fits(list(value.values()), [own]) if key is str else _fits(value.get(key), own)
            for key, own in shape.items()
        )
    return isinstance(value, shape)


def read_results(arguments: Iterable[str]) -> dict[str, Report]:
    results = {}
    for argument in arguments:
        name, _, path = argument.rpartition("=")
        path, baseline = path.rsplit("#", 1) if path.endswith(_OF_BASELINES) else (path, "")
        text = "".join(line for _, line in read_lines(path))
        try:
            report = json.loads(text)
            if not (_fits(report, _RESULT) and report["count"] and report["protocol"] in PROTOCOLS):
                raise ValueError
        except (ValueError, RecursionError):
            raise EmotkError(f"{path} is not a result of evaluate --json.") from None
        if (name or path) in results:
            raise EmotkError(f"two results are named {excerpt(name or path)}.")
        results[name or path] = report | report[baseline] | {"protocol": ""} if baseline else report
    return results
