"""UBMs and their statistics: training them, and keeping mixtures in model files."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, counted
from emotk.models import em
from emotk.models.gmm import Gmm, Statistics
from emotk.steps import training
from emotk.steps.inputs import as_frames, frames_for
from emotk.tables.entry import Table
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import ModelKind, read_model, write_model
from emotk.tables.node import Node
from emotk.tables.spool import Spool
from emotk.tables.training_set import TrainingSet

log = logging.getLogger(__name__)
_COMMAND = "train-ubm"
_PARTS = ("weights", "means", "variances")


def pack(gmms: Sequence[Gmm], prefix: str) -> dict[str, Floats]:
    """Stack mixtures of one size as PREFIX_weights, PREFIX_means and PREFIX_variances."""
    return {f"{prefix}_{part}": np.stack([getattr(each, part) for each in gmms]) for part in _PARTS}


def unpack(model: Node, prefix: str, count: int) -> list[Gmm]:
    means = model.array(f"{prefix}_means", count, None, None)
    weights = model.array(f"{prefix}_weights", *means.shape[:2])
    variances = model.array(f"{prefix}_variances", *means.shape)
    if not means.size or weights.min() <= 0 or variances.min() <= 0:
        raise model.damaged()
    return [Gmm(*parts) for parts in zip(weights, means, variances, strict=True)]


def ubm_of(model: Node) -> Gmm:
    return unpack(model, "ubm", 1)[0]


def digest_of_ubm(model: Node) -> str:
    """Supervectors mean something only beside others from the very same UBM."""
    return training.digest_of(getattr(ubm_of(model), part) for part in _PARTS)


@dataclass(frozen=True)
class Accumulated:
    by_class: dict[str, Statistics]
    """Under "" alone if they were gathered without labels."""
    training: TrainingSet

    def log(self) -> None:
        frames = sum(each.frames for each in self.by_class.values())
        per_frame = sum(each.log_likelihood for each in self.by_class.values()) / max(frames, 1)
        log.info("%s, log-likelihood %.4f a frame", counted(frames, "frame"), per_frame)


def train(table: Table, settings: em.EmSettings, threads: int) -> Node:
    def learn(tables: Sequence[Table]) -> training.Learned:
        with Spool() as spool:
            for entry in as_frames(tables[0]):
                spool.add(entry.key, entry.values)
            frames = spool.frames(None).for_many_passes()
            gmm = em.train(frames, settings, threads, verbose=True)
        utterances = counted(len(spool.groups[None]), "utterance")
        log.info("%s, %s", utterances, counted(frames.count, "frame"))
        return training.Learned(pack([gmm], "ubm"), Lineage(timing=table.lineage.timing))

    return training.train(ModelKind.UBM, _COMMAND, None, [table], settings, learn).model


def accumulate(
    ubm_node: Node, table: Table, labels: Mapping[str, str] | None, threads: int
) -> Accumulated:
    ubm, training_set = ubm_of(ubm_node), TrainingSet()
    with Spool() as spool:
        for entry in training_set.adding(frames_for(ubm_node, ubm.means.shape[1], table)):
            spool.add(entry.key, entry.values, labels[entry.key] if labels else "")
        by_class = {str(name): em.gather(ubm, spool.frames(name), threads) for name in spool.groups}
    return Accumulated(by_class, training_set)


def update(ubm_node: Node, stats: Accumulated) -> Node:
    """One more pass of EM. The result is the UBM of train-ubm with one more iteration."""
    gmm, settings = ubm_of(ubm_node), ubm_node.settings(em.EmSettings)
    total = sum(stats.by_class.values(), Statistics.zero(gmm))
    if not total.frames:
        raise EmotkError("the statistics cover no frames.")
    passes = {"num-iters": settings.num_iters + 1}
    lineage = ubm_node.lineage.then("update-ubm", passes, is_learned=True, same_as=_COMMAND)
    arrays = pack([em.update(gmm, total, settings.variance_floor)], "ubm")
    return replace(
        ubm_node, lineage=lineage, training=stats.training | ubm_node.training, arrays=arrays
    )


def write_statistics(path: str, stats: Accumulated, ubm_node: Node) -> None:
    parts = stats.by_class.values()
    arrays = {
        **ubm_node.arrays,
        "sums": np.stack([each.sums for each in parts]),
        "log_likelihoods": np.array([each.log_likelihood for each in parts]),
        "frames": np.array([each.frames for each in parts]),
    }
    lineage = replace(ubm_node.lineage, classes=tuple(stats.by_class))
    write_model(path, Node(ModelKind.STATISTICS, lineage, ubm_node.inputs, stats.training, arrays))


def sum_statistics(paths: Sequence[str], ubm_node: Node) -> Accumulated:
    """Add up files of statistics, which must be of this UBM and of different utterances."""
    zero = Statistics.zero(ubm_of(ubm_node))
    total = Accumulated({}, TrainingSet())
    for path in sorted(paths):
        node = read_model(path, ModelKind.STATISTICS)
        if not all(np.array_equal(node.arrays.get(k, ()), v) for k, v in ubm_node.arrays.items()):
            raise EmotkError(f"{path} was gathered with another UBM than {ubm_node.name}.")
        if not total.training.contents.isdisjoint(node.training.contents):
            raise EmotkError(f"{path} counts utterances that another of the files counts too.")
        total.training.update(node.training)
        if not (count := len(node.lineage.classes)):
            raise node.damaged()
        sums = node.array("sums", count, *zero.sums.shape)
        likelihoods, frames = node.array("log_likelihoods", count), node.array("frames", count)
        for at, name in enumerate(node.lineage.classes):
            part = Statistics(sums[at], float(likelihoods[at]), int(frames[at]))
            total.by_class[name] = total.by_class.get(name, zero) + part
    return total
