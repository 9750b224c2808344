"""Ratings such as arousal: a list `utt2NAME` for each, in a data directory."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, excerpt
from emotk.files import StrPath
from emotk.tables.text.lists import read_list
from emotk.tables.text.names import column_name
from emotk.tables.text.sheets import as_number, is_missing


def target_names(text: str) -> tuple[str, ...]:
    """The names in `--target arousal,valence`, sorted as the columns of scores are."""
    return tuple(sorted({column_name(name) for name in text.split(",")} - {""}))


def parse_rating(text: str, where: str) -> float:
    rating = as_number(text)
    if not math.isfinite(rating):
        raise EmotkError(f"{where}: {excerpt(text)} is not a rating. Give a number, or nothing.")
    return rating


def _read_column(folder: StrPath, target: str) -> dict[str, float]:
    path = Path(folder, f"utt2{target}")
    if not path.exists():
        raise EmotkError(
            f"there is no {path}. --target needs a data directory whose table had that column."
        )
    cells = read_list(path, allow_empty=True).items()
    return {k: parse_rating(text, f"{path}, key {k}") for k, text in cells if not is_missing(text)}


def read_ratings(folder: StrPath, targets: Sequence[str]) -> dict[str, Floats]:
    """A value for each target, NaN where it is missing, of each utterance that has any."""
    columns = [_read_column(folder, target) for target in targets]
    keys = sorted({key for column in columns for key in column})
    return {key: np.array([column.get(key, np.nan) for column in columns]) for key in keys}
