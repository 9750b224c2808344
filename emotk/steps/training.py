"""What every trainer shares: the record of its training data, and the node that it makes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray

from emotk.settings import Settings
from emotk.steps.inputs import INPUT_NAMES
from emotk.tables.entry import Entry, InTraining, Table
from emotk.tables.lineage import DataKind, Lineage
from emotk.tables.node import Node, node_of
from emotk.tables.training_set import TrainingSet


@dataclass(frozen=True)
class Learned:
    arrays: Mapping[str, NDArray[Any]]
    output: Lineage = field(default_factory=Lineage)
    """The classes or columns that the step will give."""
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    held_out: Iterable[Entry] = ()
    """Each training utterance's scores from a model that was fitted without its inner fold."""


@dataclass(frozen=True)
class Trained:
    model: Node
    held_out: Iterable[Entry]


def digest_of(arrays: Iterable[NDArray[Any]]) -> str:
    return xxhash.xxh3_64_hexdigest(b"".join(np.asarray(each).tobytes() for each in arrays))


def train(
    kind: str,
    command: str,
    gives: DataKind | None,
    tables: Sequence[Table],
    settings: Settings,
    learn: Callable[[Sequence[Table]], Learned],
) -> Trained:
    """Every entry that `learn` reads from the tables becomes part of the model's training set."""
    training = TrainingSet()
    learned = learn([replace(each, entries=training.adding(each)) for each in tables])
    output, digest = learned.output, ""
    if gives not in (None, DataKind.SCORES):
        timing = tables[0].lineage.timing if gives == DataKind.FRAMES else None
        output = replace(output, stated_kind=gives, timing=output.timing or timing)
        digest = digest_of(learned.arrays.values())
    inputs = [each.lineage for each in tables]
    lineage = output.then(command, settings.as_options(), inputs, is_learned=True, digest=digest)
    texts = dict(learned.texts)
    if len(tables) > 1:
        texts[INPUT_NAMES] = [each.name for each in tables]
    model = Node(kind, lineage, list(map(node_of, tables)), training, learned.arrays, texts)
    held_out = (replace(each, in_training=InTraining.HELD_OUT) for each in learned.held_out)
    return Trained(model, held_out)
