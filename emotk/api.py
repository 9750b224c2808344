"""The Python interface. All other modules may change between releases."""

import os
from collections.abc import Mapping

import numpy as np

from emotk.arrays import Floats
from emotk.audio.sound import check_format
from emotk.errors import EmotkError
from emotk.features.front_end import FrontEnd
from emotk.features.samples import mono, resampled
from emotk.features.types import front_end_of
from emotk.settings import Value, option_name
from emotk.systems.predictor import Predictor
from emotk.systems.timeline import Prediction, Row
from emotk.tables import io
from emotk.tables.entry import Entry, check_shape
from emotk.tables.lineage import Lineage
from emotk.tables.lists import check_key

__all__ = [
    "EmotkError",
    "Prediction",
    "Predictor",
    "Row",
    "extract_features",
    "feature_names",
    "load_model",
    "read_columns",
    "read_table",
    "write_table",
]


def read_table(specifier: str | os.PathLike[str]) -> dict[str, Floats]:
    """Read a whole table, in any form, into memory. Scores come in the order of class names."""
    return {entry.key: entry.values for entry in io.read_table(str(specifier))}


def read_columns(specifier: str | os.PathLike[str]) -> tuple[str, ...]:
    """The names of a table's columns: its features, or its classes. Empty if they are not known."""
    lineage = io.read_table(str(specifier)).lineage
    return lineage.classes or lineage.columns


def write_table(specifier: str | os.PathLike[str], table: Mapping[str, Floats]) -> None:
    """Write vectors or frames-by-dimensions matrices as float32, with no lineage."""
    for key, values in table.items():
        check_key(key, str(specifier))
        check_shape(np.shape(values), key)
    entries = (Entry(key, np.asarray(values, np.float32)) for key, values in table.items())
    io.write_table(str(specifier), Lineage(), entries)


def _front_end(type: str, settings: Mapping[str, Value]) -> FrontEnd:
    return front_end_of({"type": type, **{option_name(k): v for k, v in settings.items()}})


def extract_features(samples: Floats, rate: int, type: str = "mfcc", **settings: Value) -> Floats:
    """What extract-feats gives for these samples; `frame_shift=25` stands for --frame-shift 25.

    Samples are floats from -1 to 1 or 16-bit integers, shaped (samples,) or (samples, channels).
    """
    check_format("the audio", rate, 1)
    front_end = _front_end(type, settings)
    return front_end.extract(resampled([mono(samples)], rate, front_end.rate)).values


def feature_names(type: str = "mfcc", **settings: Value) -> tuple[str, ...]:
    """The names of the columns that `extract_features` gives with these settings."""
    return _front_end(type, settings).columns


def load_model(path: str | os.PathLike[str]) -> Predictor:
    """Open a model file, or the model that ships, which is named "starter"."""
    return Predictor(str(path))
