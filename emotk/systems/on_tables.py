"""Running steps on stored tables: matching the tables to a graph, and joining them by key."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain

from emotk.errors import EmotkError, some
from emotk.parallel import ordered_map
from emotk.steps.inputs import in_order_of
from emotk.steps.transforms import pool_feats
from emotk.systems.assembly import Node, table_node
from emotk.systems.graph import Graph, Row, in_batches
from emotk.tables.entry import Entry, Table
from emotk.tables.lineage import Lineage, difference
from emotk.tables.model_file import ModelFile
from emotk.tables.spool import Shelf


def _bind_upstream(nodes: Sequence[Node], tables: Sequence[Table]) -> dict[int, Table]:
    """Match tables by lineage to the inputs of classifiers, or to frames that those pool."""
    bound: dict[int, Table] = {}

    def bind(at: int) -> None:
        file = nodes[at].file
        if not file.lineage.classes:
            alike = [
                t for t in tables if t.lineage.steps and not difference(t.lineage, file.lineage)
            ]
            if len(alike) == 1 and file.lineage.steps:
                bound[at] = alike[0]
                return
            if file.kind != pool_feats.KIND:
                made_by = ", then ".join(map(str, file.lineage.steps)) or "another tool"
                raise EmotkError(f"{file.name} needs audio, or else one table made by {made_by}.")
        for source in nodes[at].sources:
            bind(source)

    bind(len(nodes) - 1)
    if sorted(map(id, bound.values())) != sorted(map(id, tables)):
        raise EmotkError(f"{nodes[-1].file.name} does not take each of these tables once.")
    return bound


def bind(
    nodes: Sequence[Node], tables: Sequence[Table], in_order: bool = False
) -> dict[int, Table]:
    """The table that stands for each of some nodes, so that the last node can be computed."""
    last = nodes[-1]
    if any(nodes[at].sources and nodes[at].file.lineage.classes for at in last.sources):
        return _bind_upstream(nodes, tables)
    try:
        return dict(zip(last.sources, in_order_of(last.file, tables, in_order), strict=True))
    except EmotkError as mismatch:
        try:
            return _bind_upstream(nodes, tables)
        except EmotkError:
            raise mismatch from None


def _missing(table: Table, keys: Sequence[str], other: Table) -> EmotkError:
    noun = "score" if table.lineage.classes else "entry"
    return EmotkError(f"{table.name} has no {noun} for {some(keys)}, as {other.name} has.")


def _joined(tables: Mapping[int, Table], allows_extra: bool) -> Iterator[Row]:
    """Rows in the first table's order. Entries that come too early wait on disk."""
    (first_node, first), *others = tables.items()
    with ExitStack() as stack:
        early = {at: stack.enter_context(Shelf[Entry]()) for at, _ in others}

        def take(at: int, table: Table, wanted: Entry) -> Entry:
            if wanted.key in early[at].places:
                return early[at].take(wanted.key)
            for entry in table:
                if entry.key == wanted.key:
                    return entry
                early[at].put(entry.key, entry)
            raise _missing(table, [wanted.key], first)

        for entry in first:
            row = {first_node: entry}
            for at, table in others:
                row[at] = take(at, table, entry)
                if not table.lineage.classes:  # scores may be of the transcript
                    entry.require_same_audio(row[at], table.name)
            yield row
        for at, table in others:
            extra = [each.key for each in table] + list(map(str, early[at].places))
            if extra and not allows_extra:
                raise _missing(first, extra, table)


def run(
    nodes: Sequence[Node], tables: Mapping[int, Table], threads: int, allows_extra: bool = False
) -> Table:
    """With `allows_extra`, the other tables may hold utterances that the first lacks."""
    graph, screened = Graph(nodes, tables), dict(tables)
    lineages: dict[int, Lineage] = {at: table.lineage for at, table in tables.items()}
    for at, operator in graph.operators.items():
        sources = nodes[at].sources
        lineages[at] = operator.output_lineage([lineages[source] for source in sources])
        for source in screened.keys() & sources:
            screened[source] = replace(screened[source], entries=operator.screen(screened[source]))
    ready = graph.ready_before()
    done = ordered_map(
        lambda batch: graph.evaluate(batch, ready),
        in_batches(_joined(screened, allows_extra)),
        threads if ready - tables.keys() else 1,
        forks=any(each.prefers_processes for each in graph.operators.values()),
    )
    name = next(iter(tables.values())).name
    return Table(name, lineages[graph.output], graph.finish(chain.from_iterable(done)))


def run_step(
    step: ModelFile, tables: Sequence[Table], threads: int = 1, allows_extra: bool = False
) -> Table:
    """Apply one step to its inputs, given in its order."""
    nodes = [table_node(table.lineage, table.name) for table in tables]
    nodes.append(Node(step, tuple(range(len(tables)))))
    return run(nodes, dict(enumerate(tables)), threads, allows_extra)
