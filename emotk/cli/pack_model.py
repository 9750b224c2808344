import logging

import click

from emotk.cli._command import command, in_order_option
from emotk.errors import EmotkError, counted
from emotk.evaluation.results import read_results
from emotk.steps.transforms.pool_feats import least_fit
from emotk.systems.assembly import assemble
from emotk.systems.packing import Packed, pack, with_least_fits
from emotk.tables.io import read_table
from emotk.tables.model_file import Kind, read_model, write_model

log = logging.getLogger(__name__)


@command("pack-model --result cv.json linear.h5 fuser.h5 system.h5")
@click.option(
    "--result", metavar="JSON", help="The system's cross-validated result, from evaluate."
)
@click.option(
    "--feats",
    multiple=True,
    metavar="FEATS",
    help="A UBM's training features, so that predict can flag audio unlike them. May be repeated.",
)
@in_order_option
@click.argument("sources", metavar="PART...", nargs=-1, required=True)
@click.argument("model")
def main(
    result: str | None, feats: tuple[str, ...], in_order: bool, sources: tuple[str, ...], model: str
) -> None:
    """Put a system's steps and models in one file, for distribution.

    The parts are one classifier, or several and their fuser. The steps that lead to them are read
    from their lineage. The file holds no audio, key or speaker, but keeps the fingerprints of its
    training audio, to recognise it in a test. An encoder is named, with its revision.
    """
    parts = [read_model(each) for each in sources]
    for part in parts:
        if part.kind in (Kind.STATISTICS, Kind.SYSTEM):
            raise EmotkError(f"{part.name} is {part.description()}, not a classifier or fuser.")
    nodes = assemble(parts, in_order)
    fits = [least_fit([node.file for node in nodes], read_table(each)) for each in feats]
    (report,) = read_results([f"result={result}"]).values() if result else [{}]
    write_model(model, pack(Packed(with_least_fits(nodes, dict(fits)), report)))
    log.info("%s", counted(len(nodes), "step"))
