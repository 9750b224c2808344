"""Running a graph of steps on batches of utterances. All commands apply steps through it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from emotk import steps
from emotk.errors import EmotkError, some
from emotk.parallel import batches
from emotk.systems.assembly import Node
from emotk.tables.entry import Entry
from emotk.tables.spool import Shelf

Row = Mapping[int, Entry]
"""What is known of one utterance: the outputs of some nodes."""
Enrolment = Mapping[int, Any]
"""One speaker's normalisation, for each node that needs one."""

_BATCH_FRAMES = 16384
_FRAMES_AN_ENTRY = 100
"""An entry costs about as much as this many frames, whatever its length."""


def in_batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    def size(row: Row) -> int:
        return sum(len(e.values) * (e.values.ndim == 2) + _FRAMES_AN_ENTRY for e in row.values())

    return batches(rows, size, _BATCH_FRAMES)


class Graph:
    """The steps that lead from the nodes `given` to the node `output`, by default the last."""

    def __init__(self, nodes: Sequence[Node], given: Collection[int], output: int = -1) -> None:
        self.nodes, self.output = nodes, output % len(nodes)
        self.operators = {
            at: steps.operator_class(nodes[at].file.kind)(nodes[at].file)
            for at in self._steps_to([self.output], given)
        }
        self.needs_speakers = any(each.needs_speakers for each in self.operators.values())

    def _steps_to(self, wanted: Collection[int], given: Collection[int]) -> list[int]:
        """The nodes that must be computed, each after its sources."""
        needed = set(wanted)
        for at in reversed(range(len(self.nodes))):
            if at in needed and at not in given:
                needed.update(self.nodes[at].sources)
        return sorted(needed.difference(given))

    def ready_before(self, deferred: Collection[int] = ()) -> set[int]:
        """The last nodes that can be computed with no speaker's norm, and without `deferred`."""
        waiting = set(deferred)
        for at, operator in self.operators.items():
            if operator.needs_speakers or waiting.intersection(self.nodes[at].sources):
                waiting.add(at)
        return {at for each in waiting for at in self.nodes[each].sources} - waiting or {
            self.output
        }

    def evaluate(
        self, batch: Sequence[Row], wanted: Collection[int], enrolment: Enrolment | None = None
    ) -> list[Row]:
        """Compute the nodes `wanted` from those that the rows have. One enrolment serves all."""
        rows = [dict(row) for row in batch]
        for at in self._steps_to(wanted, rows[0]):
            inputs = [[row[source] for source in self.nodes[at].sources] for row in rows]
            results = self.operators[at].run(inputs, (enrolment or {}).get(at))
            for row, result in zip(rows, results, strict=True):
                row[at] = result
        return [{at: row[at] for at in wanted} for row in rows]

    def enrol(self, read_rows: Callable[[], Iterable[Row]]) -> Enrolment:
        """Learn one speaker's norms. The rows are read once for each step that needs them."""
        enrolment: dict[int, Any] = {}
        for at, operator in self.operators.items():
            if operator.needs_speakers:
                sources = self.nodes[at].sources
                enrolment[at] = operator.enrol(
                    [row[source] for source in sources]
                    for batch in in_batches(read_rows())
                    for row in self.evaluate(batch, sources, enrolment)
                )
        return enrolment

    def finish(self, rows: Iterable[Row]) -> Iterator[Entry]:
        """The output of each row, in order. Speakers are enrolled on all their rows."""
        if not self.needs_speakers:
            for batch in in_batches(rows):
                yield from (row[self.output] for row in self.evaluate(batch, [self.output]))
            return
        with Shelf[Row]() as shelf:
            order, members = [], defaultdict(list)
            for row in rows:
                first = next(iter(row.values()))
                order.append(first.key)
                members[first.speaker].append(first.key)
                shelf.put(first.key, row)
            if "" in members:
                raise EmotkError(
                    f"the model normalises by speaker, and the speaker of {some(members[''])} "
                    "is not known. Give --utt2spk."
                )
            for keys in map(sorted, members.values()):
                enrolment = self.enrol(lambda keys=keys: map(shelf.get, keys))  # type: ignore[misc]
                for batch in in_batches(map(shelf.get, keys)):
                    for row in self.evaluate(batch, [self.output], enrolment):
                        shelf.put(row[self.output].key, row)
            yield from (shelf.get(key)[self.output] for key in order)
