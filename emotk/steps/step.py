"""The interface of every step, and the one place where leaks are marked."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, final

from emotk.errors import EmotkError
from emotk.settings import Settings, Value
from emotk.steps.inputs import require_kind
from emotk.steps.training import Learned, Trained, train
from emotk.tables.compatibility import stages_of
from emotk.tables.entry import Entry, InTraining, Table
from emotk.tables.lineage import DataKind, Lineage
from emotk.tables.node import Node
from emotk.tables.training_set import TrainingSet

Inputs = Sequence[Entry]
"""One utterance's entry from each of a step's inputs."""

_CLASSES: dict[str, type["Step"]] = {}


class Step(ABC):
    """A step that is ready to run. Its stored form is `node`. Threads may share it."""

    kind: ClassVar[str]
    """Its name in model files, and that of its module."""
    command: ClassVar[str]
    """The command that makes it."""
    applied_by: ClassVar[str] = "score"
    takes: ClassVar[Collection[DataKind]]
    """What each of its inputs may hold."""
    gives: ClassVar[DataKind]
    learns: ClassVar[bool] = True
    """Whether it is trained on data, so that its results on that data are marked as leaks."""

    needs_speakers = False
    """Whether `apply` needs what `enrol` learns from each speaker's unlabelled speech."""
    needs_phones = False
    """Whether its input must have a phone for each frame."""
    prefers_processes = False
    """Whether its work is many small array calls, on which threads would wait for the GIL."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _CLASSES[cls.kind] = cls

    def __init__(self, node: Node) -> None:
        self.node = node
        if node.options:
            names = ", ".join(f"--{name}" for name in node.options)
            raise EmotkError(f"{names} has no meaning for {node.name}. Leave it out.")
        # A trained step with no record of its data cannot vouch for any utterance.
        self._training = node.training if node.training.speakers else TrainingSet.unknown()
        self._are_inputs_marked = [
            each.lineage.is_learned or each.lineage.kind == DataKind.SCORES for each in node.inputs
        ]

    @classmethod
    def learn(cls, tables: Sequence[Table], settings: Any, *more: Any) -> Learned:
        """Estimate the step's arrays from its training tables. Callers use `fit`."""
        raise NotImplementedError

    @final
    @classmethod
    def fit(cls, tables: Sequence[Table], settings: Settings, *more: Any) -> Trained:
        """`learn`, with a record of each entry that it read. `more` is passed on to it."""
        for table in tables:
            require_kind(table, cls.takes)
        return train(
            cls.kind, cls.command, cls.gives, tables, settings,
            lambda recorded: cls.learn(recorded, settings, *more),
        )  # fmt: skip

    def output_lineage(self, inputs: Sequence[Lineage]) -> Lineage:
        """A trained step's history is followed by its application to these inputs."""
        lineage = self.node.lineage
        if not self.learns:
            return lineage
        command = self.applied_by if self.gives == DataKind.SCORES else self.command
        trainer = stages_of(lineage)[-1].command
        lineage = lineage.then(command, self.applied_with(), inputs, same_as=trainer)
        return replace(lineage, timing=None) if self.gives == DataKind.SCORES else lineage

    def applied_with(self) -> Mapping[str, Value]:
        """The options that shape its output, besides those that it was trained with."""
        return self.node.options

    def checked(self, table: Table) -> Iterator[Entry]:
        """Pass on an input's entries, and refuse what only the whole table shows to be wrong."""
        return table.entries

    def enrol(self, utterances: Iterable[Inputs]) -> Any:
        """Learn one speaker's normalisation."""
        raise NotImplementedError

    @abstractmethod
    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        """One entry an utterance, in order. A step that needs speakers gets one, with `norm`."""

    def _mark(self, inputs: Inputs) -> InTraining:
        """The utterance's largest overlap with the training set of this step or any before it."""
        marks = [self._training.mark(each) for each in inputs] if self.learns else []
        for entry, is_marked in zip(inputs, self._are_inputs_marked, strict=True):
            if is_marked or entry.in_training != InTraining.UNKNOWN:
                marks.append(entry.in_training)
        return max(marks, key=InTraining.severity, default=InTraining.UNKNOWN)

    @final
    def run(self, batch: Sequence[Inputs], norm: Any = None) -> list[Entry]:
        """`apply`, with each result given its utterance's mark of leaks and earlier notes."""
        results = []
        for inputs, result in zip(batch, self.apply(batch, norm), strict=True):
            if result.key != inputs[0].key:
                raise RuntimeError(f"{self.kind} gave {result.key} in the place of {inputs[0].key}")
            notes = dict.fromkeys(note for each in (*inputs, result) for note in each.notes)
            results.append(replace(result, in_training=self._mark(inputs), notes=tuple(notes)))
        return results


def step_class(node: Node) -> type[Step]:
    """Modules are imported on demand, so that a command pays only for the steps that it runs."""
    if node.kind not in _CLASSES:
        for path in Path(__file__).parent.glob("*/*.py"):
            if path.stem == node.kind.replace("-", "_"):
                importlib.import_module(f"emotk.steps.{path.parent.name}.{path.stem}")
    if node.kind not in _CLASSES:
        raise EmotkError(f"{node.name} needs {node.kind!r:.60}, but steps/ has no such file.")
    return _CLASSES[node.kind]


def step_of(node: Node) -> Step:
    """Make a stored step ready to run."""
    kind, classes = step_class(node), node.lineage.classes
    least = (1 if node.lineage.is_ratings else 2) if kind.gives == DataKind.SCORES else 0
    if not (node.inputs and node.lineage.operations and len(set(classes)) == len(classes) >= least):
        raise node.damaged()
    return kind(node)
