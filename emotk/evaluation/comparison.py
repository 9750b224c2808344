"""Several evaluations side by side, in the shapes of the two papers' tables."""

from collections.abc import Mapping
from typing import Any

from emotk.evaluation.text import table
from emotk.phones.sets import SETHU_CLASSES

Results = Mapping[str, Mapping[str, Any]]


def systems(results: Results) -> str:
    rows = [
        [name, *(f"{each[key]:.3f}" for key in ("accuracy", "uar", "f1")), each["protocol"]]
        for name, each in results.items()
    ]
    return table(["Classifier", "Acc.", "A. Rec.", "f1", "Protocol"], rows)


def class_counts(results: Results) -> str:
    def cell(report: Mapping[str, Any], name: str) -> str:
        count = report["per_class"].get(name, {"count": 0})["count"]
        return f"{count:,} ({100 * count / report['count']:.0f} %)"

    classes = sorted({name for each in results.values() for name in each["classes"]})
    rows = [[name, *(cell(each, name) for each in results.values())] for name in classes]
    total = ["Total", *(f"{each['count']:,}" for each in results.values())]
    return table(["Class", *results], [*rows, total])


def phones_in(results: Results) -> list[str]:
    """Sethu's classes in his order if those are the phones; else the phones that occur."""
    found = {phone for each in results.values() for phone in each["by_phone"]}
    return list(SETHU_CLASSES) if found <= set(SETHU_CLASSES) else sorted(found)


def _by_phone(results: Results, key: str) -> str:
    def cell(figures: Mapping[str, Any] | None) -> str:
        if key == "count":
            return f"{figures['count'] if figures else 0:,}"
        return (
            f"{100 * figures[key]:.1f}{'*' if figures.get('too_few') else ' '}" if figures else "- "
        )

    rows = [
        [phone, *(cell(each["by_phone"].get(phone)) for each in results.values())]
        for phone in phones_in(results)
    ]
    return table(["Phone", *results], [*rows, ["Overall", *map(cell, results.values())]])


def phone_counts(results: Results) -> str:
    return _by_phone(results, "count")


def phone_accuracy(results: Results) -> str:
    return _by_phone(results, "accuracy") + "\n\nPercent of frames. \\* Too few frames to rely on."


def best(results: Results) -> str:
    """The name with the highest average recall; the first of those that tie."""
    return max(results, key=lambda name: results[name]["uar"])
