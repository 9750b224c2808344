"""A graph as JSON records and named arrays, the form in which files and pipes hold it."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emotk.tables.lineage import DataKind, Lineage, checked_settings
from emotk.tables.node import AUDIO, GIVEN, Node, in_order
from emotk.tables.training_set import TrainingSet

_HASHES = ("fingerprints", "contents")


def encode(output: Node | None) -> tuple[str, dict[str, NDArray[Any]]]:
    """A line of JSON with a record for each node, and the arrays of node N as `N.NAME`."""
    numbers = {node: at for at, node in enumerate(in_order(output) if output else ())}
    records, arrays = [], dict[str, NDArray[Any]]()
    for node, at in numbers.items():
        records.append(
            {
                "kind": node.kind,
                "lineage": replace(node.lineage, columns=()),
                "inputs": [numbers[each] for each in node.inputs],
                "arrays": sorted(node.arrays),
                "speakers": sorted(node.training.speakers),
                "texts": node.texts,
                "options": node.options,
            }
        )
        arrays |= {f"{at}.{name}": node.arrays[name] for name in sorted(node.arrays)}
        for name in _HASHES if node.training.speakers else ():
            hashes = sorted(getattr(node.training, name))
            arrays[f"{at}.training.{name}"] = np.array(hashes, np.uint64)
    return json.dumps(records, default=vars), arrays


def decode(text: str | bytes, read: Callable[[str], NDArray[Any]], name: str) -> Node | None:
    """The last node, if there are any. `read` gives an array by its name."""
    nodes: dict[int, Node] = {}
    node = None
    for at, record in enumerate(json.loads(text)):
        training = TrainingSet(speakers=set(map(str, record["speakers"])))
        for each in _HASHES if training.speakers else ():
            setattr(training, each, set(map(int, read(f"{at}.training.{each}"))))
        node = Node(
            str(record["kind"]),
            Lineage.from_record(record["lineage"]),
            [nodes[each] for each in record["inputs"]],
            training,
            {each: read(f"{at}.{each}") for each in record["arrays"]},
            {each: list(map(str, lines)) for each, lines in record["texts"].items()},
            checked_settings(record["options"]),
            name,
        )
        if node.kind == GIVEN and node.lineage.kind == DataKind.AUDIO:
            node = AUDIO
        nodes[at] = node
    return node
