from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from emotk.cli._command import command
from emotk.errors import counted, some
from emotk.models.priors import format_shares
from emotk.steps.classifiers.fuser import Fuser
from emotk.systems.packing import model_path, read_system
from emotk.tables.entry import NO_FINGERPRINT, SILENCE, Table
from emotk.tables.formats import hdf5
from emotk.tables.io import read_table
from emotk.tables.lineage import Lineage, reading_record
from emotk.tables.model_file import ModelKind, header_of, read_model
from emotk.tables.node import AUDIO, Node, in_order

Facts = Iterator[tuple[str, str]]


def _lineage_facts(lineage: Lineage) -> Facts:
    if lineage.classes:
        yield "ratings" if lineage.is_ratings else "classes", ", ".join(lineage.classes)
    if lineage.columns:
        yield "columns", ", ".join(lineage.columns)
    if timing := lineage.timing:
        length = f"{1000 * timing.length:g} ms " if timing.length else ""
        yield "frames", f"{length}every {1000 * timing.shift:g} ms"
    yield from (("made by", str(step)) for step in lineage.history())
    if not lineage.operations:
        yield "made by", "not known"


def _speakers(names: set[str]) -> tuple[str, str]:
    known = names - {""}
    return "speakers", f"{len(known):,}: {some(known, 10)}" if known else "not known"


def _model_facts(model: Node) -> Facts:
    yield "kind", f"model ({model.kind})"
    yield from _lineage_facts(model.lineage)
    for each in model.inputs if len(model.inputs) > 1 else ():
        yield "stream", " | ".join(map(str, each.lineage.history())) or "not known"
    yield from ((name, " x ".join(map(str, array.shape))) for name, array in model.arrays.items())
    traced = model.training.fingerprints - {NO_FINGERPRINT, SILENCE}
    yield "trained on", counted(len(traced or model.training.contents), "distinct input")
    yield _speakers(model.training.speakers)


def _system_facts(path: str) -> Facts:
    packed = read_system(path)
    yield "kind", "model (system)"
    last, output = packed.output, packed.output.lineage
    yield "ratings" if output.is_ratings else "classes", ", ".join(output.classes)
    if last.kind == ModelKind.FUSER and (fuser := Fuser(last)).gives_probabilities:
        yield "priors", format_shares(output.classes, fuser.priors)
        if fuser.cutoffs:
            yield "cut-offs", ", ".join(f"{name} {each:g}" for name, each in fuser.cutoffs.items())
    if "uar" in (result := packed.result):
        with reading_record(path, "result"):
            recall, tested = float(result["uar"]), counted(int(result["count"]), "utterance")
            yield "result", f"average recall {recall:.3f} on {tested}, {result['protocol']}"
    numbers = {AUDIO: "the audio"}
    for number, node in enumerate((each for each in in_order(last) if each.inputs), 1):
        numbers[node] = str(number)
        sources = ", ".join(numbers.get(each, "a table") for each in node.inputs)
        yield f"step {number}", f"{', '.join(map(str, node.lineage.operations[-1:]))}, on {sources}"


def _table_facts(table: Table) -> Facts:
    count = rows = width = 0
    speakers = set()
    marks: Counter[str] = Counter()
    for entry in table:
        count += 1
        rows += len(entry.values) if entry.values.ndim == 2 else 1
        width = max(width, entry.values.shape[-1])
        speakers.add(entry.speaker)
        marks[str(entry.in_training)] += 1
    kind = table.lineage.kind
    yield "kind", f"table of {kind.value}" if kind else "table"
    yield "entries", f"{count:,}, with {counted(rows, 'row')} of {counted(width, 'value')} in all"
    yield _speakers(speakers)
    if table.lineage.classes:
        yield "in training", ", ".join(f"{mark} {size:,}" for mark, size in sorted(marks.items()))
    yield from _lineage_facts(table.lineage)


@command("show-info model.h5")
@click.argument("file")
def main(file: str) -> None:
    """Say what a table or model is, and where it came from."""
    file = model_path(file)
    kind = header_of(file)[0] if Path(file).is_file() and hdf5.is_hdf5(file) else hdf5.TABLE
    if kind == hdf5.TABLE:
        facts = list(_table_facts(read_table(file)))
    elif kind == ModelKind.SYSTEM:
        facts = list(_system_facts(file))
    else:
        facts = list(_model_facts(read_model(file)))
    width = max(len(name) for name, _ in facts)
    for name, value in facts:
        print(f"{name + ':':{width + 2}}{value}")
