import logging

import click
import numpy as np

from emotk.cli._command import command
from emotk.errors import EmotkError, counted
from emotk.evaluation.results import read_results
from emotk.models.gmm import accumulate
from emotk.systems.packing import PART_KINDS, Parts, pack
from emotk.tables.features import frames_for
from emotk.tables.gmm_file import ubm_of
from emotk.tables.io import read_table
from emotk.tables.lineage import difference
from emotk.tables.model_file import read_model, write_model

log = logging.getLogger(__name__)
_UNUSUAL_SPREADS = 2.0


def _least_fit(parts: Parts, feats: str) -> tuple[str, float]:
    """The fit of a UBM that new speech seldom falls under: two interquartile ranges down."""
    table = read_table(feats)
    for name, file in parts.ubms.items():
        if not difference(table.lineage, file.inputs[0]):
            ubm = ubm_of(file)
            gathered = (
                accumulate(ubm, e.values) for e in frames_for(file, ubm.means.shape[1], table)
            )
            fits = [each.log_likelihood / each.frames for each in gathered if each.frames]
            lower, upper = np.quantile(fits, [0.25, 0.75])
            return name, float(lower - _UNUSUAL_SPREADS * (upper - lower))
    raise EmotkError(f"{feats} was not made as the features of any of the UBMs were.")


@command("pack-model --result cv.json --feats mfcc.h5 ubm.h5 linear.h5 fuser.h5 system.h5")
@click.option(
    "--result", metavar="JSON", help="The system's cross-validated result, from evaluate."
)
@click.option(
    "--feats",
    multiple=True,
    metavar="FEATS",
    help="A UBM's training features, so that predict can flag audio unlike them. May be repeated.",
)
@click.argument("sources", metavar="PART...", nargs=-1, required=True)
@click.argument("model")
def main(result: str | None, feats: tuple[str, ...], sources: tuple[str, ...], model: str) -> None:
    """Put a system's steps and parts in one file, for predict.

    The parts are linear models with their UBMs, or adapted GMMs, and one fuser. The file holds no
    audio, key, speaker or fingerprint. An encoder is named, with its revision.
    """
    parts = Parts.of([read_model(each, PART_KINDS) for each in sources])
    (report,) = read_results([f"result={result}"]).values() if result else [{}]
    write_model(model, pack(parts, dict(_least_fit(parts, each) for each in feats), report))
    log.info(
        "%s, %s", counted(len(parts.classifiers), "classifier"), counted(len(parts.ubms), "UBM")
    )
