import logging

import click

from emotk.cli import _options
from emotk.cli._command import command
from emotk.errors import EmotkError, counted
from emotk.evaluation.results import read_results
from emotk.steps.step import step_of
from emotk.systems.assembly import assemble
from emotk.systems.graph import require_no_phones
from emotk.systems.packing import Packed, pack
from emotk.tables import node
from emotk.tables.model_file import ModelKind, describe, read_model, write_model

log = logging.getLogger(__name__)


@command("pack-model --result cv.json linear.h5 fuser.h5 system.h5")
@click.option(
    "--result", metavar="JSON", help="The system's cross-validated result, from evaluate."
)
# Released recipes give it, and must keep running.
@click.option("--feats", multiple=True, hidden=True, expose_value=False, deprecated="Leave it out.")
@_options.in_order
@click.argument("sources", metavar="PART...", nargs=-1, required=True)
@click.argument("model")
def main(result: str | None, in_order: bool, sources: tuple[str, ...], model: str) -> None:
    """Put a system's steps and models in one file, for distribution.

    The parts are one classifier, or several and their fuser. Each brings the steps that lead to
    it from audio. The file holds no audio, key or speaker, but keeps the fingerprints of its
    training audio, to recognise it in a test. An encoder is named, with its revision.
    """
    parts = [read_model(each) for each in sources]
    for part in parts:
        if part.kind in (ModelKind.STATISTICS, ModelKind.SYSTEM):
            found = describe(part.kind, part.lineage)
            raise EmotkError(f"{part.name} is {found}, not a classifier or fuser.")
    output = assemble(parts, in_order)
    require_no_phones(step_of(each) for each in parts if each.lineage.classes)
    (report,) = read_results([f"result={result}"]).values() if result else [{}]
    write_model(model, pack(Packed(output, report)))
    log.info("%s", counted(len(node.in_order(output)) - 1, "step"))
