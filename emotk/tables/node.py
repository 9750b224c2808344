"""A step as it is stored, with the steps that compute its inputs: a node of a system's graph."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emotk.errors import EmotkError, damaged
from emotk.settings import Declared, Value
from emotk.tables.compatibility import stages_of
from emotk.tables.entry import Table
from emotk.tables.lineage import DataKind, Lineage
from emotk.tables.training_set import TrainingSet

GIVEN = "table"
"""The kind of a node that emotk cannot compute: the audio, or another tool's table."""


@dataclass(frozen=True, eq=False)
class Node:
    kind: str
    lineage: Lineage
    """All operations up to and including its training, and the columns that it gives."""
    inputs: Sequence["Node"] = ()
    training: TrainingSet = field(default_factory=TrainingSet)
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    options: Mapping[str, Value] = field(default_factory=dict)
    """How to apply it, such as score's --top-gauss. Only a packed system stores them."""
    name: str = ""
    """The path that it was read from."""

    def damaged(self) -> EmotkError:
        return damaged(self.name)

    def array(self, name: str, *shape: int | None) -> NDArray[Any]:
        """A stored array that must be finite and have this shape; None matches any size."""
        array = self.arrays.get(name)
        if (
            array is None
            or array.ndim != len(shape)
            or any(want not in (None, have) for want, have in zip(shape, array.shape, strict=True))
            or not np.isfinite(array).all()
        ):
            raise self.damaged()
        return array

    def text(self, name: str) -> Sequence[str]:
        if name not in self.texts:
            raise self.damaged()
        return self.texts[name]

    def settings(self, kind: type[Declared]) -> Declared:
        """Those that it was made with."""
        return kind.from_options(stages_of(self.lineage)[-1].settings)


AUDIO = Node(GIVEN, Lineage(stated_kind=DataKind.AUDIO))


def node_of(table: Table) -> Node:
    return table.made_by or Node(GIVEN, table.lineage, name=table.name)


def in_order(*outputs: Node) -> list[Node]:
    """All nodes behind the outputs, each after its inputs. A first input's come before the rest."""
    ordered: dict[Node, None] = {}
    stack = list(reversed(outputs))
    while stack:
        if waiting := [each for each in stack[-1].inputs if each not in ordered]:
            stack.append(waiting[0])
        else:
            ordered[stack.pop()] = None
    return list(ordered)


def rebuilt(output: Node, change: Callable[[Node], Node]) -> Node:
    """The graph with `change` applied to each node, after its inputs. The rest is not copied."""
    new: dict[Node, Node] = {}
    for node in in_order(output):
        inputs = [new[each] for each in node.inputs]
        new[node] = change(node if inputs == list(node.inputs) else replace(node, inputs=inputs))
    return new[output]
