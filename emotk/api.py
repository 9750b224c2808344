"""The Python interface. All other modules may change between releases."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from emotk import files
from emotk.adapt.report import Adaptation
from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.models.priors import format_priors
from emotk.predict.predictor import Predictor, clip_of
from emotk.predict.timeline import Prediction, Row
from emotk.settings import Value, option_name
from emotk.steps.front_ends.extract_feats import ExtractFeats, parse_options
from emotk.systems.on_audio import AudioGraph
from emotk.tables import io
from emotk.tables.entry import Entry, check_shape
from emotk.tables.lineage import Lineage
from emotk.tables.text.lists import check_key

__all__ = [
    "Adaptation",
    "EmotkError",
    "Prediction",
    "Predictor",
    "Row",
    "adapt_model",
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


def _front_end(type: str, settings: Mapping[str, Value]) -> ExtractFeats:
    options = {option_name(name): value for name, value in settings.items()}
    return ExtractFeats.of(*parse_options({"type": type, **options}))


def extract_features(samples: Floats, rate: int, type: str = "mfcc", **settings: Value) -> Floats:
    """What extract-feats gives for these samples; `frame_shift=25` stands for --frame-shift 25.

    Samples are floats from -1 to 1 or 16-bit integers, shaped (samples,) or (samples, channels).
    """
    clip, step = clip_of(samples, rate), _front_end(type, settings)
    graph = AudioGraph(step.node, loaded=[step])
    return graph.analyse(clip, graph.outputs)[graph.output].values


def feature_names(type: str = "mfcc", **settings: Value) -> tuple[str, ...]:
    """The names of the columns that `extract_features` gives with these settings."""
    return _front_end(type, settings).node.lineage.columns


def load_model(path: str | os.PathLike[str]) -> Predictor:
    """Open a model file, or the model that ships, which is named "starter"."""
    return Predictor(str(path))


def adapt_model(
    model: str | os.PathLike[str],
    corpus: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    priors: Mapping[str, float] | str | None = None,
    labels: str | None = None,
    columns: Mapping[str, str] | None = None,
    audio_dir: str | os.PathLike[str] | None = None,
    channel: int | None = None,
    skip_bad: bool = False,
) -> Adaptation:
    """What adapt-model does. `columns={"label": "corrected"}` stands for its --column.

    `model` is a path or "starter", and `labels` is spelled as --labels is.
    Where the new model would be worse, it raises EmotkError and writes nothing.
    """
    from emotk.adapt.adaptation import adapt_file
    from emotk.corpora.common import ImportOptions
    from emotk.corpora.manifest.columns import parse_headings

    if (
        isinstance(model, Predictor)
        or isinstance(columns, str)
        or not isinstance(labels or "", str)
    ):
        raise EmotkError("give `model` as a path, `columns` as a dictionary and `labels` as text.")
    options = ImportOptions(
        parse_headings([f"{name}={heading}" for name, heading in (columns or {}).items()]),
        audio_folders=[Path(audio_dir)] if audio_dir else [],
        labels=labels,
        channel=channel,
    )
    stated = format_priors(priors) or None
    with files.tracking():  # so that `out` cannot replace an input
        return adapt_file(
            str(model), corpus, str(out), options, priors=stated, skip_bad=skip_bad, threads=1
        )
