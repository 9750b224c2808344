"""Mixtures and their statistics as the arrays of a model file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xxhash

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.models.gmm import Gmm, Statistics
from emotk.tables import hdf5
from emotk.tables.model_file import Kind, ModelFile, read_model, write_model
from emotk.tables.seen import Seen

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


def adapted_of(model: ModelFile) -> tuple[Gmm, list[Gmm]]:
    """The UBM, and its adaptation to each class."""
    ubm = ubm_of(model)
    model.array("class_means", None, *ubm.means.shape)
    return ubm, unpack(model, "class", len(model.lineage.classes))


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
        file = read_model(path, [Kind.STATISTICS])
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
