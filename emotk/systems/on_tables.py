"""Running a graph on stored tables: matching the tables to its nodes, and joining them by key."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

from emotk.errors import EmotkError, some
from emotk.parallel import ordered_map
from emotk.steps.inputs import in_order_of, most_alike, require_kind
from emotk.steps.step import step_class
from emotk.systems.graph import Graph, Outputs, in_batches
from emotk.tables.compatibility import difference, require_fit
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import DataKind
from emotk.tables.node import AUDIO, GIVEN, Node, node_of
from emotk.tables.spool import PickleStore


def _missing(table: Table, keys: Sequence[str], other: Table) -> EmotkError:
    noun = "score" if table.lineage.classes else "entry"
    return EmotkError(f"{table.name} has no {noun} for {some(keys)}, as {other.name} has.")


def _joined(tables: Mapping[int, Table], allows_extra: bool) -> Iterator[Outputs]:
    """Utterances in the first table's order. Entries that come too early wait on disk."""
    (first_node, first), *others = tables.items()
    with ExitStack() as stack:
        early = {at: stack.enter_context(PickleStore[Entry]()) for at, _ in others}

        def take(at: int, table: Table, wanted: Entry) -> Entry:
            if wanted.key in early[at].places:
                return early[at].take(wanted.key)
            for entry in table:
                if entry.key == wanted.key:
                    return entry
                early[at].put(entry.key, entry)
            raise _missing(table, [wanted.key], first)

        for entry in first:
            known = {first_node: entry}
            for at, table in others:
                known[at] = take(at, table, entry)
                if not table.lineage.classes:  # scores may be of the transcript
                    entry.require_same_audio(known[at], table.name)
            yield known
        for at, table in others:
            extra = [each.key for each in table] + list(map(str, early[at].places))
            if extra and not allows_extra:
                raise _missing(first, extra, table)


def _run(model: Node, tables: Mapping[Node, Table], threads: int, allows_extra: bool) -> Table:
    graph = Graph(model, given=tables)
    given = {graph.numbers[node]: table for node, table in tables.items()}
    lineage = graph.lineage({at: table.lineage for at, table in given.items()})
    for at, step in graph.steps.items():
        for source in given.keys() & graph.sources[at]:
            require_kind(given[source], step.takes)
            given[source] = replace(given[source], entries=step.checked(given[source]))
    wanted = graph.before_speakers()
    done = ordered_map(
        lambda batch: graph.evaluate(batch, wanted),
        in_batches(_joined(given, allows_extra)),
        threads if wanted - given.keys() else 1,
        forks=any(each.prefers_processes for each in graph.steps.values()),
    )
    name, entries = next(iter(given.values())).name, graph.finish(chain.from_iterable(done))
    return Table(name, lineage, entries, None if lineage.classes else model)


def run_step(
    step: Node,
    tables: Sequence[Table],
    threads: int = 1,
    *,
    in_order: bool = False,
    allows_extra: bool = False,
) -> Table:
    """Apply one step to its inputs, which must have been made as it expects.

    With `allows_extra`, the other tables may hold utterances that the first lacks.
    """
    if len(step.inputs) == 1:  # a plainer message than that of another history
        require_kind(tables[0], step_class(step).takes)
    given = {replace(node_of(each)): each for each in in_order_of(step, tables, in_order)}
    return _run(replace(step, inputs=list(given)), given, threads, allows_extra)


def _bind_behind(model: Node, tables: Sequence[Table]) -> dict[Node, Table]:
    """Match tables by lineage to the inputs of classifiers, or to frames that those pool."""
    bound: dict[Node, Table] = {}
    waiting = list(model.inputs)
    while waiting:
        node = waiting.pop(0)
        known = (each for each in tables if each.lineage.operations and node.lineage.operations)
        alike = [each for each in known if not difference(each.lineage, node.lineage)]
        is_computed = node.kind != GIVEN and AUDIO not in node.inputs
        if len(alike) == 1 and not node.lineage.classes:
            bound[node] = alike[0]
        elif is_computed and step_class(node).gives in (DataKind.SCORES, DataKind.VECTORS):
            waiting[:0] = node.inputs
        else:
            if table := most_alike(node.lineage, [e for e in tables if e not in bound.values()]):
                require_fit(table.lineage, table.name, node.lineage, model.name, "trained")
            made_by = ", then ".join(map(str, node.lineage.history())) or "another tool"
            raise EmotkError(f"{model.name} needs audio, or else one table made by {made_by}.")
    if sorted(map(id, bound.values())) != sorted(map(id, tables)):
        raise EmotkError(f"{model.name} does not take each of these tables once.")
    return bound


def run(model: Node, tables: Sequence[Table], threads: int, in_order: bool = False) -> Table:
    """Apply a model to its own inputs, or else to the tables from which its graph makes them."""
    kinds = {each.lineage.kind for each in tables}
    needs_pooling = DataKind.FRAMES in kinds and DataKind.FRAMES not in step_class(model).takes
    takes_classifiers = any(each.kind != GIVEN and each.lineage.classes for each in model.inputs)
    if takes_classifiers or (needs_pooling and any(each.inputs for each in model.inputs)):
        return _run(model, _bind_behind(model, tables), threads, False)
    return run_step(model, tables, threads, in_order=in_order)
