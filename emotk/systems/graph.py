"""Running a graph of steps on batches of utterances. All commands apply steps through it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from emotk.errors import EmotkError, some
from emotk.parallel import batches
from emotk.steps.step import Step, step_class, step_of
from emotk.tables.entry import Entry
from emotk.tables.lineage import DataKind, Lineage
from emotk.tables.node import AUDIO, GIVEN, Node, in_order
from emotk.tables.spool import PickleStore

Outputs = Mapping[int, Entry]
"""What has been computed of one utterance: the output of some nodes, by their numbers."""
Enrolment = Mapping[int, Any]
"""One speaker's normalisation, for each node that needs one."""

_BATCH_FRAMES = 16384
_FRAMES_AN_ENTRY = 100
"""An entry costs about as much as this many frames, whatever its length."""


def in_batches(utterances: Iterable[Outputs]) -> Iterator[list[Outputs]]:
    def size(known: Outputs) -> int:
        frames = sum(len(each.values) for each in known.values() if each.values.ndim == 2)
        return frames + _FRAMES_AN_ENTRY * len(known)

    return batches(utterances, size, _BATCH_FRAMES)


def _why_not_from_audio(node: Node, missing: Lineage) -> str:
    takes = step_class(node).takes
    if DataKind.SCORES in takes:
        return "is a fuser. Join it to its classifiers with pack-model."
    if DataKind.TEXT in takes:
        return "takes transcripts, not audio. Give them to score."
    if missing.operations and missing.operations[-1].digest:
        return "takes supervectors of the first release. Give pack-model their UBM too."
    return (
        "takes features from another tool or an earlier emotk, which cannot be computed from "
        "audio.\nGive those features to score."
    )


def require_audio_inputs(output: Node) -> None:
    """Refuse a graph that cannot run from audio alone, and say what it takes instead."""
    for node in in_order(output):
        for each in node.inputs:
            if each.kind == GIVEN and each is not AUDIO:
                raise EmotkError(f"{node.name} {_why_not_from_audio(node, each.lineage)}")


def require_no_phones(steps: Iterable[Step]) -> None:
    if step := next((each for each in steps if each.needs_phones), None):
        raise EmotkError(
            f"{step.node.name} has a model for each phone, so it cannot run from audio alone.\n"
            "Run align-phones and score --phones, or train it without --per-phone."
        )


class Graph:
    """The steps that lead from the nodes `given` to `outputs`. Nodes are numbered `in_order`.

    `loaded` are steps that need not be made from their nodes again.
    """

    def __init__(
        self, *outputs: Node, given: Collection[Node] = (AUDIO,), loaded: Iterable[Step] = ()
    ) -> None:
        self.nodes = in_order(*outputs)
        self.numbers = {node: at for at, node in enumerate(self.nodes)}
        self.sources = [[self.numbers[each] for each in node.inputs] for node in self.nodes]
        self.outputs = [self.numbers[each] for each in outputs]
        self.output = self.outputs[-1]
        ready = {each.node: each for each in loaded}
        self.steps = {
            at: ready.get(self.nodes[at]) or step_of(self.nodes[at])
            for at in self._steps_to(self.outputs, [self.numbers[each] for each in given])
        }
        self.needs_speakers = any(each.needs_speakers for each in self.steps.values())

    def _steps_to(self, wanted: Collection[int], given: Collection[int]) -> list[int]:
        """The nodes that must be computed, each after its sources."""
        needed = set(wanted)
        for at in reversed(range(len(self.nodes))):
            if at in needed and at not in given:
                needed.update(self.sources[at])
        return sorted(needed.difference(given))

    def lineage(self, given: Mapping[int, Lineage]) -> Lineage:
        """That of the output, where some nodes' tables have the lineage `given`."""
        lineages = {at: given.get(at, node.lineage) for at, node in enumerate(self.nodes)}
        for at, step in self.steps.items():
            lineages[at] = step.output_lineage([lineages[each] for each in self.sources[at]])
        return lineages[self.output]

    def before_speakers(self, deferred: Collection[int] = ()) -> set[int]:
        """The last nodes that can be computed with no speaker's norm, and without `deferred`."""
        waiting = set(deferred)
        for at, step in self.steps.items():
            if step.needs_speakers or waiting.intersection(self.sources[at]):
                waiting.add(at)
        return {at for each in waiting for at in self.sources[each]} - waiting or {self.output}

    def evaluate(
        self, batch: Sequence[Outputs], wanted: Collection[int], enrolment: Enrolment | None = None
    ) -> list[Outputs]:
        """Compute the nodes `wanted` from those that the batch has. One enrolment serves all."""
        utterances = [dict(each) for each in batch]
        for at in self._steps_to(wanted, utterances[0]):
            inputs = [[known[source] for source in self.sources[at]] for known in utterances]
            results = self.steps[at].run(inputs, (enrolment or {}).get(at))
            for known, result in zip(utterances, results, strict=True):
                known[at] = result
        return [{at: known[at] for at in wanted} for known in utterances]

    def enrol(self, read: Callable[[], Iterable[Outputs]]) -> Enrolment:
        """Learn one speaker's norms. Their utterances are `read` once for each step that asks."""
        enrolment: dict[int, Any] = {}
        for at, step in self.steps.items():
            if step.needs_speakers:
                enrolment[at] = step.enrol(
                    [known[source] for source in self.sources[at]]
                    for batch in in_batches(read())
                    for known in self.evaluate(batch, self.sources[at], enrolment)
                )
        return enrolment

    def finish(self, utterances: Iterable[Outputs]) -> Iterator[Entry]:
        """The output of each utterance, in order. Speakers are enrolled on all of theirs."""
        if not self.needs_speakers:
            for batch in in_batches(utterances):
                yield from (each[self.output] for each in self.evaluate(batch, [self.output]))
            return
        with PickleStore[Outputs]() as store:
            order, keys_by_speaker = [], defaultdict(list)
            for known in utterances:
                first = next(iter(known.values()))
                order.append(first.key)
                keys_by_speaker[first.speaker].append(first.key)
                store.put(first.key, known)
            if "" in keys_by_speaker:
                raise EmotkError(
                    "the model normalises by speaker, and the speaker of "
                    f"{some(keys_by_speaker[''])} is not known. Give --utt2spk."
                )
            for keys in map(sorted, keys_by_speaker.values()):
                enrolment = self.enrol(partial(map, store.get, keys))
                for batch in in_batches(map(store.get, keys)):
                    for known in self.evaluate(batch, [self.output], enrolment):
                        store.put(known[self.output].key, known)
            yield from (store.get(key)[self.output] for key in order)
