"""The interface of every step, and the one place where leaks are marked."""

import base64
import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from emotk.errors import EmotkError
from emotk.tables.entry import Entry, InTraining, Table
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import ModelFile
from emotk.tables.training_set import Seen

UNUSUAL = "unlike the training audio"
Inputs = Sequence[Entry]
"""One utterance's entry from each of a step's inputs."""


def _is_learned(lineage: Lineage) -> bool:
    """Whether a model had a hand in a table, so that its entries' marks mean something."""
    return bool(lineage.classes) or any("ubm" in step.settings for step in lineage.steps)


class Operator(ABC):
    """A step that is ready to run. Its saved form is `file`. Threads may share it."""

    needs_speakers = False
    """Whether `apply` needs what `enrol` learns from each speaker's unlabelled speech."""
    takes_text = False
    detects_novelty = False
    """Whether it gives the note UNUSUAL to audio that is unlike its training data."""
    prefers_processes = False
    """Whether its work is many small array calls, on which threads would wait for the GIL."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        if file.options:
            names = ", ".join(f"--{name}" for name in file.options)
            raise EmotkError(f"{names} has no meaning for {file.name}. Leave it out.")

    def output_lineage(self, inputs: Sequence[Lineage]) -> Lineage:
        """The model's history, and then the tables that it was applied to."""
        lineage = self.file.lineage.then("score", {}, [each.outline() for each in inputs])
        return replace(lineage, timing=None)

    def screen(self, table: Table) -> Iterator[Entry]:
        """Pass on an input's entries, and refuse what only the whole table shows to be wrong."""
        return table.entries

    def enrol(self, utterances: Iterable[Inputs]) -> Any:
        """Learn one speaker's normalisation."""
        raise NotImplementedError

    @abstractmethod
    def apply(self, batch: Sequence[Inputs], norm: Any) -> list[Entry]:
        """One entry an utterance. If the step needs speakers, all are of the one with `norm`."""

    @final
    def run(self, batch: Sequence[Inputs], norm: Any = None) -> list[Entry]:
        """`apply`, with each result marked by the most that any model behind it had seen."""
        seen, inherits = self.file.seen, [_is_learned(each) for each in self.file.inputs]
        results = []
        for inputs, result in zip(batch, self.apply(batch, norm), strict=True):
            marks = [seen.mark(each) for each in inputs] if seen.speakers else []
            marks += [each.in_training for each, on in zip(inputs, inherits, strict=True) if on]
            mark = max(marks, key=InTraining.severity, default=InTraining.UNKNOWN)
            notes = dict.fromkeys(note for each in (*inputs, result) for note in each.notes)
            results.append(replace(result, in_training=mark, notes=tuple(notes)))
        return results


class Transform(Operator):
    """A step from features to features. The lineage of its output is enough to rebuild it."""

    prefers_processes = True

    def output_lineage(self, inputs: Sequence[Lineage]) -> Lineage:
        *earlier, last = self.file.lineage.steps
        parameters = {name: _encoded(array) for name, array in self.file.arrays.items()}
        if (seen := self.file.seen).speakers:
            parameters["seen_speakers"] = _encoded(np.array(sorted(seen.speakers)))
            parameters["seen_audio"] = _encoded(np.array(sorted(seen.fingerprints), np.uint64))
        return replace(self.file.lineage, steps=(*earlier, replace(last, parameters=parameters)))

    @classmethod
    def inputs_of(cls, lineage: Lineage) -> list[Lineage]:
        """The tables that the last step of `lineage` took."""
        return [Lineage(lineage.steps[:-1]), *lineage.steps[-1].inputs]

    @classmethod
    def is_complete(cls, file: ModelFile) -> bool:
        """Whether `file` has all that the step needs. Format 1 kept no parameters in lineage."""
        return bool(file.arrays)

    @classmethod
    def saved_in(cls, lineage: Lineage, name: str) -> ModelFile:
        """The last step of `lineage`, which is that of an input of the model `name`."""
        step, seen = lineage.steps[-1], Seen()
        try:
            arrays = {key: _decoded(text) for key, text in step.parameters.items()}
            if "seen_speakers" in arrays:
                seen.speakers = set(map(str, arrays.pop("seen_speakers")))
                seen.fingerprints = set(map(int, arrays.pop("seen_audio")))
        except (ValueError, KeyError, TypeError, EOFError):
            raise EmotkError(f"{name} is damaged: its lineage cannot be read.") from None
        return ModelFile(step.command, lineage, cls.inputs_of(lineage), seen, arrays, name=name)


def _encoded(array: NDArray[Any]) -> str:
    np.save(stream := io.BytesIO(), array)
    return base64.b64encode(stream.getvalue()).decode()


def _decoded(text: str) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
    return array
