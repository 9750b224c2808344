"""Results of evaluate, named on the command line as NAME=FILE.json."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from emotk import files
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
Report = dict[str, Any]
Results = Mapping[str, Report]

# A shape is a type, float for any number, (the shape of each of a few items), [the shape of every
# item], {key: shape} or {str: the shape of every value}. A key that ends in ? may be absent.


def _numbers(*names: str) -> dict[Any, Any]:
    return dict.fromkeys(names, float)


def _estimates(*names: str) -> dict[Any, Any]:
    return {**_numbers(*names), "interval": dict.fromkeys(names, (float, float))}


_FIGURES = _numbers("accuracy", "uar", "f1", "macro_f1")
_PART = {**_FIGURES, "count": int, "covered": [str]}
_COMMON = {
    **dict.fromkeys(("protocol", "unit", "missing", "scores?"), str),
    "count": int,
    "unlabelled": int,
    "unscored": [str],
}
_POINT = _numbers("threshold", "precision", "recall")
_DETECTOR = {
    **_numbers("auc", "average_precision"),
    "for_precision?": _POINT,
    "for_recall": _POINT,
    "curve": [(float, float)],
}
_ERROR = {
    **dict.fromkeys(("key", "label", "decision", "speaker?", "audio?"), str),
    **_numbers("score", "start?", "end?"),
}
_RECALLS = _estimates("accuracy", "uar")
_OF_CLASSES = {
    **_COMMON,
    **_PART,
    **dict.fromkeys(BASELINES, _FIGURES),
    **_numbers("log_loss?", "calibration_error?", "top_probability?"),
    "priors_from": str,
    "classes": [str],
    "ties": int,
    "confusion": [[int]],
    "per_class": {str: {"count": int, **_numbers("precision", "recall", "f1")}},
    "by_speaker": {str: _PART},
    "by_phone": {str: {**_PART, "too_few": bool}},
    "interval?": {**_RECALLS["interval"], "resampled": str},
    "errors?": [_ERROR],
    "reliability?": [_numbers("confidence", "accuracy", "share")],
    "detection?": {"score": str, **_numbers("precision", "recall"), "classes": {str: _DETECTOR}},
    "by?": {str: {str: {**_RECALLS, "count": int, "speakers": int, "covered": [str]}}},
    "against?": {**_RECALLS, "name": str},
    "cues?": {"count": int, "within_speakers": bool, "classes": {str: {str: _estimates("d")}}},
}
_AGREEMENT = _estimates("ccc", "pearson", "mae")
_TARGET = {
    **_AGREEMENT,
    "interval": {**_AGREEMENT["interval"], "resampled": str},
    "count": int,
    "speakers": int,
    "mae_of_mean": float,
}
_OF_RATINGS = {
    **_COMMON,
    "ccc": float,
    "targets": {str: _TARGET},
    "points": {str: [(float, float)]},
    "by": {str: {str: {"count": int, "targets": {str: _TARGET}}}},
    "against?": {"name": str, "targets": {str: _AGREEMENT}},
}


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(each, shape[0]) for each in value)
    if isinstance(shape, tuple):
        is_as_long = isinstance(value, list) and len(value) == len(shape)
        return is_as_long and all(map(_fits, value, shape))
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(
            _member_fits(value, key, own) for key, own in shape.items()
        )
    if shape in (int, float):
        return isinstance(value, int | shape) and abs(value) < 1e100
    return isinstance(value, shape)


def _member_fits(value: Report, key: Any, shape: Any) -> bool:
    if key is str:
        return _fits(list(value.values()), [shape])
    member = value.get(key.removesuffix("?"))
    return (member is None and key.endswith("?")) or _fits(member, shape)


def is_of_ratings(report: Mapping[str, Any]) -> bool:
    return "targets" in report


def _is_result(report: Any) -> bool:
    if not (_fits(report, _COMMON) and report["count"] > 0 and report["protocol"] in PROTOCOLS):
        return False
    if is_of_ratings(report):
        return _fits(report, _OF_RATINGS) and bool(report["targets"])
    if not _fits(report, _OF_CLASSES):
        return False
    sides = {len(each) for each in (report["classes"], report["confusion"], *report["confusion"])}
    return len(sides) == 1 and sides != {0}


def _read_result(path: str) -> Report:
    text = "".join(line for _, line in read_lines(path))
    try:
        report: Report = json.loads(text)
        if _is_result(report):
            return report
    except (ValueError, RecursionError):
        pass
    raise EmotkError(f"{path} is not a result of evaluate --json.")


def _baseline(report: Report, name: str, path: str) -> Report:
    """Guessing has the counts of the test, but no protocol, interval or probabilities."""
    if is_of_ratings(report):
        raise EmotkError(f"{path} is a result of ratings, which has no #{name}.")
    of_system = ("interval", "against", "scores", "top_probability", "by")
    kept = {key: value for key, value in report.items() if key not in of_system}
    return kept | {key: report[name][key] for key in _FIGURES} | {"protocol": ""}


def read_results(arguments: Iterable[str]) -> dict[str, Report]:
    results = {}
    for argument in arguments:
        name, _, given = argument.rpartition("=")
        path, _, baseline = given.rpartition("#")
        if baseline not in BASELINES or not path:
            path, baseline = given, ""
        report = _read_result(path)
        if (name or path) in results:
            raise EmotkError(f"two results are named {excerpt(name or path)}.")
        results[name or path] = _baseline(report, baseline, path) if baseline else report
    require_one_kind(results.values())
    return results


def require_one_kind(reports: Iterable[Report]) -> None:
    if len({is_of_ratings(each) for each in reports}) > 1:
        raise EmotkError("results of classes and of ratings cannot share a table. Give one kind.")


def write_result(path: str, report: Report) -> None:
    with files.publish_text(path) as file:
        print(json.dumps(report, indent=1), file=file)
