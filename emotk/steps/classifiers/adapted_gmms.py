"""GMM-UBM: one GMM a class, MAP-adapted from a UBM and scored against it (Neiberg 2006)."""

from dataclasses import replace

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, some
from emotk.models.em import gather
from emotk.models.gmm import Statistics
from emotk.models.map_adaptation import AdaptedScorer, MapSettings, adapt
from emotk.parallel import batches, ordered_map
from emotk.phones.frame_phones import Phones
from emotk.steps.classifiers.frame_classifier import FrameClassifier
from emotk.steps.inputs import frames_for
from emotk.steps.supervision import Supervision
from emotk.steps.ubm import Accumulated, pack, ubm_of, unpack
from emotk.tables.entry import Entry, Table
from emotk.tables.node import Node
from emotk.tables.spool import CHUNK_FRAMES, Spool


class AdaptedGmms(FrameClassifier):
    kind, command = "adapted-gmms", "map-adapt"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        ubm, adapted = ubm_of(node), unpack(node, "class", len(node.lineage.classes))
        node.array("class_means", None, *ubm.means.shape)  # refuses mixtures of another size
        self.width = ubm.means.shape[1]
        self._scorer = AdaptedScorer(ubm, adapted, self.settings.top_gauss)

    def score_frames(self, frames: Floats, phones: Phones) -> Floats:
        return self._scorer(frames)


class _HeldOutGmms(AdaptedGmms):
    applied_by = "score-held-out"


def _adapted(ubm_node: Node, stats: Accumulated, settings: MapSettings, command: str) -> Node:
    """`command` is map-adapt, or another that gives the same model."""
    classes, ubm = tuple(sorted(stats.by_class)), ubm_of(ubm_node)
    models = [adapt(ubm, stats.by_class[name], settings) for name in classes]
    lineage = replace(ubm_node.lineage, classes=classes).then(
        command, settings.as_options(), is_learned=True, same_as=AdaptedGmms.command
    )
    arrays = {**ubm_node.arrays, **pack(models, "class")}
    training = stats.training | ubm_node.training
    return Node(AdaptedGmms.kind, lineage, ubm_node.inputs, training, arrays)


def train(ubm_node: Node, stats: Accumulated, settings: MapSettings, command: str) -> Node:
    if len(stats.by_class) < 2:
        raise EmotkError(
            f"the statistics have only the class {some(stats.by_class)}. A classifier needs two."
        )
    if empty := [name for name, own in stats.by_class.items() if not own.frames]:
        raise EmotkError(f"there are no frames to learn {some(empty)} from. Check its audio.")
    return _adapted(ubm_node, stats, settings, command)


def held_out_scores(
    ubm_node: Node, table: Table, truth: Supervision, settings: MapSettings, threads: int
) -> Table:
    """Score each inner fold with GMMs that were adapted on the other folds."""
    ubm, entries = ubm_of(ubm_node), {}
    with Spool() as spool:
        for entry in frames_for(ubm_node, ubm.means.shape[1], table):
            spool.add(entry.key, entry.values)
            entries[entry.key] = replace(entry, values=entry.values[:0].copy(), frames=None)
        keys = np.array(truth.keys)
        folds, classes = truth.folds([entries[key] for key in truth.keys]), truth.class_indices()
        parts = {
            (fold, name): gather(
                ubm, spool.frames_of(keys[(folds == fold) & (classes == at)]), threads
            )
            for fold in np.unique(folds)
            for at, name in enumerate(truth.names)
        }

        def read(key: str) -> list[Entry]:
            return [replace(entries[key], values=spool.read(spool.groups[None][key]))]

        for fold in np.unique(folds):
            others = dict.fromkeys(truth.names, Statistics.zero(ubm))
            for (number, name), part in parts.items():
                if number != fold:
                    others[name] += part
            stats = Accumulated(others, ubm_node.training)
            model = _HeldOutGmms(_adapted(ubm_node, stats, settings, _HeldOutGmms.applied_by))
            work = batches(map(read, keys[folds == fold]), lambda e: len(e[0].values), CHUNK_FRAMES)
            for scored in ordered_map(model.run, work, threads):
                entries |= {entry.key: entry for entry in scored}
    return Table(table.name, model.output_lineage([table.lineage]), iter(entries.values()))
