"""What the commands that train mixtures share, whether in one process or from shards."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace

from emotk.cli._command import progress
from emotk.errors import EmotkError, counted, some
from emotk.models.adaptation import MapSettings, adapt
from emotk.models.em import gather
from emotk.models.gmm import Gmm, Statistics
from emotk.tables import gmm_file
from emotk.tables.entry import Entry, Table
from emotk.tables.features import frames_for
from emotk.tables.gmm_file import Accumulated
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import Kind, ModelFile, write_model
from emotk.tables.seen import Seen
from emotk.tables.spool import Spool

log = logging.getLogger(__name__)


def spool_by_class(
    spool: Spool, entries: Iterable[Entry], labels: Mapping[str, str] | None
) -> Seen:
    """File each entry under its label, or under "" without labels."""
    seen = Seen()
    for entry in progress(entries):
        seen.add(entry)
        spool.add(entry.key, entry.values, labels[entry.key] if labels else "")
    return seen


def accumulate_table(
    ubm_file: ModelFile, table: Table, labels: Mapping[str, str] | None, threads: int
) -> Accumulated:
    ubm = gmm_file.ubm_of(ubm_file)
    entries = frames_for(ubm_file, ubm.means.shape[1], table)
    with Spool() as spool:
        seen = spool_by_class(spool, entries, labels)
        by_class = {str(name): gather(ubm, spool.frames(name), threads) for name in spool.groups}
    return Accumulated(by_class, seen)


def log_statistics(parts: Iterable[Statistics]) -> None:
    first, *rest = parts
    total = sum(rest, first)
    per_frame = total.log_likelihood / max(total.frames, 1)
    log.info("%s, log-likelihood %.4f a frame", counted(total.frames, "frame"), per_frame)


def write_ubm(path: str, ubm: Gmm, lineage: Lineage, features: Lineage, seen: Seen) -> None:
    write_model(path, ModelFile(Kind.UBM, lineage, [features], seen, gmm_file.pack([ubm], "ubm")))


def write_adapted(
    path: str, ubm_file: ModelFile, stats: Accumulated, settings: MapSettings
) -> None:
    classes = tuple(sorted(stats.by_class))
    if len(classes) < 2:
        raise EmotkError(
            f"the statistics have only the class {classes[0]}. A classifier needs two."
        )
    if empty := [name for name in classes if not stats.by_class[name].frames]:
        raise EmotkError(f"there are no frames to learn {some(empty)} from. Check its audio.")
    ubm = gmm_file.ubm_of(ubm_file)
    models = [adapt(ubm, stats.by_class[name], settings) for name in classes]
    lineage = replace(ubm_file.lineage.then("map-adapt", settings.as_options()), classes=classes)
    arrays = {**ubm_file.arrays, **gmm_file.pack(models, "class")}
    stats.seen.update(ubm_file.seen)
    write_model(path, ModelFile(Kind.ADAPTED, lineage, ubm_file.inputs, stats.seen, arrays))
    log_statistics(stats.by_class.values())
