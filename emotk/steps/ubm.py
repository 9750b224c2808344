"""UBMs and their statistics: training them, and keeping mixtures in model files."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xxhash

from emotk.arrays import Floats
from emotk.errors import EmotkError, counted
from emotk.models import em
from emotk.models.gmm import Gmm, Statistics
from emotk.steps.inputs import as_frames, frames_for
from emotk.tables.entry import Table
from emotk.tables.formats import hdf5
from emotk.tables.model_file import Kind, ModelFile, read_model, write_model
from emotk.tables.spool import Spool
from emotk.tables.training_set import Seen

log = logging.getLogger(__name__)
_PARTS = ("weights", "means", "variances")


def pack(gmms: Sequence[Gmm], prefix: str) -> dict[str, Floats]:
    """Stack mixtures of one size as PREFIX_weights, PREFIX_means and PREFIX_variances."""
    return {f"{prefix}_{part}": np.stack([getattr(each, part) for each in gmms]) for part in _PARTS}


def unpack(model: ModelFile, prefix: str, count: int) -> list[Gmm]:
    means = model.array(f"{prefix}_means", count, None, None)
    weights = model.array(f"{prefix}_weights", *means.shape[:2])
    variances = model.array(f"{prefix}_variances", *means.shape)
    if not means.size or weights.min() <= 0 or variances.min() <= 0:
        raise hdf5.damaged(model.name)
    return [Gmm(*parts) for parts in zip(weights, means, variances, strict=True)]


def ubm_of(model: ModelFile) -> Gmm:
    return unpack(model, "ubm", 1)[0]


def identity_of(ubm: Gmm) -> str:
    """Supervectors mean something only beside others from the very same UBM."""
    return xxhash.xxh3_64_hexdigest(b"".join(getattr(ubm, part).tobytes() for part in _PARTS))


@dataclass(frozen=True)
class Accumulated:
    by_class: dict[str, Statistics]
    """Under "" alone if they were gathered without labels."""
    seen: Seen

    def log(self) -> None:
        frames = sum(each.frames for each in self.by_class.values())
        per_frame = sum(each.log_likelihood for each in self.by_class.values()) / max(frames, 1)
        log.info("%s, log-likelihood %.4f a frame", counted(frames, "frame"), per_frame)


def train(table: Table, settings: em.EmSettings, threads: int) -> ModelFile:
    seen = Seen()
    with Spool() as spool:
        for entry in seen.adding(as_frames(table)):
            spool.add(entry.key, entry.values)
        frames = spool.frames(None)
        gmm = em.train(frames, settings, threads, verbose=True)
    log.info(
        "%s, %s", counted(len(spool.groups[None]), "utterance"), counted(frames.count, "frame")
    )
    lineage = table.lineage.outline().then("train-ubm", settings.as_options())
    return ModelFile(Kind.UBM, lineage, [table.lineage], seen, pack([gmm], "ubm"))


def accumulate(
    ubm_file: ModelFile, table: Table, labels: Mapping[str, str] | None, threads: int
) -> Accumulated:
    ubm, seen = ubm_of(ubm_file), Seen()
    with Spool() as spool:
        for entry in seen.adding(frames_for(ubm_file, ubm.means.shape[1], table)):
            spool.add(entry.key, entry.values, labels[entry.key] if labels else "")
        by_class = {str(name): em.gather(ubm, spool.frames(name), threads) for name in spool.groups}
    return Accumulated(by_class, seen)


def update(ubm_file: ModelFile, stats: Accumulated) -> ModelFile:
    """One more pass of EM. The result is the UBM of train-ubm with one more iteration."""
    gmm, settings = ubm_of(ubm_file), ubm_file.settings(em.EmSettings)
    total = sum(stats.by_class.values(), Statistics.zero(gmm))
    if not total.frames:
        raise EmotkError("the statistics cover no frames.")
    options = replace(settings, num_iters=settings.num_iters + 1).as_options()
    lineage = replace(ubm_file.lineage, steps=ubm_file.lineage.steps[:-1]).then(
        "train-ubm", options
    )
    arrays = pack([em.update(gmm, total, settings.variance_floor)], "ubm")
    return replace(ubm_file, lineage=lineage, seen=stats.seen | ubm_file.seen, arrays=arrays)


def write_statistics(path: str, stats: Accumulated, ubm_file: ModelFile) -> None:
    parts = stats.by_class.values()
    arrays = {
        **ubm_file.arrays,
        "sums": np.stack([each.sums for each in parts]),
        "log_likelihoods": np.array([each.log_likelihood for each in parts]),
        "frames": np.array([each.frames for each in parts]),
    }
    lineage = replace(ubm_file.lineage, classes=tuple(stats.by_class))
    write_model(path, ModelFile(Kind.STATISTICS, lineage, ubm_file.inputs, stats.seen, arrays))


def sum_statistics(paths: Sequence[str], ubm_file: ModelFile) -> Accumulated:
    """Add up files of statistics, which must be of this UBM and of different utterances."""
    zero = Statistics.zero(ubm_of(ubm_file))
    total = Accumulated({}, Seen())
    for path in sorted(paths):
        file = read_model(path, Kind.STATISTICS)
        if not all(np.array_equal(file.arrays.get(k, ()), v) for k, v in ubm_file.arrays.items()):
            raise EmotkError(f"{path} was gathered with another UBM than {ubm_file.name}.")
        if not total.seen.contents.isdisjoint(file.seen.contents):
            raise EmotkError(f"{path} counts utterances that another of the files counts too.")
        total.seen.update(file.seen)
        count = len(file.lineage.classes)
        sums = file.array("sums", count, *zero.sums.shape)
        likelihoods, frames = file.array("log_likelihoods", count), file.array("frames", count)
        for at, name in enumerate(file.lineage.classes):
            part = Statistics(sums[at], float(likelihoods[at]), int(frames[at]))
            total.by_class[name] = total.by_class.get(name, zero) + part
    return total
