"""Results of evaluate, named on the command line as NAME=FILE.json."""

import json
from collections.abc import Iterable
from typing import Any

from emotk.errors import EmotkError, excerpt
from emotk.tables.lists import read_lines

BASELINES = ("random_equal_priors", "random_using_priors")
Report = dict[str, Any]


def read_results(arguments: Iterable[str]) -> dict[str, Report]:
    results = {}
    for argument in arguments:
        name, _, path = argument.rpartition("=")
        path, baseline = path.rsplit("#", 1) if path.endswith(BASELINES) else (path, "")
        text = "".join(line for _, line in read_lines(path))
        try:
            report = json.loads(text)
            if not {"uar", "per_class", "by_phone", "protocol", *BASELINES} <= report.keys():
                raise ValueError
        except (ValueError, AttributeError):
            raise EmotkError(f"{path} is not a result of evaluate --json.") from None
        if (name or path) in results:
            raise EmotkError(f"two results are named {excerpt(name or path)}.")
        results[name or path] = report | report[baseline] | {"protocol": ""} if baseline else report
    return results
