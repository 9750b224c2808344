"""GMM-UBM: one GMM a class, MAP-adapted from a UBM and scored against it (Neiberg 2006)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, some
from emotk.models.em import gather
from emotk.models.gmm import Gmm, Statistics
from emotk.models.map_adaptation import AdaptedScorer, MapSettings, adapt
from emotk.parallel import batches, ordered_map
from emotk.phones.frame_phones import Phones
from emotk.steps.classifiers.frame_classifier import FrameClassifier
from emotk.steps.inputs import frames_for
from emotk.steps.supervision import Supervision
from emotk.steps.ubm import Accumulated, pack, ubm_of, unpack
from emotk.tables.entry import Entry, Table
from emotk.tables.model_file import ModelFile
from emotk.tables.spool import CHUNK_FRAMES, Spool

KIND = "adapted-gmms"


def mixtures_of(file: ModelFile) -> tuple[Gmm, list[Gmm]]:
    """The UBM, and its adaptation to each class."""
    ubm = ubm_of(file)
    file.array("class_means", None, *ubm.means.shape)
    return ubm, unpack(file, "class", len(file.lineage.classes))


class AdaptedGmms(FrameClassifier):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        ubm, adapted = mixtures_of(file)
        self.width = ubm.means.shape[1]
        self._scorer = AdaptedScorer(ubm, adapted, self.settings.top_gauss)

    def score_frames(self, frames: Floats, phones: Phones) -> Floats:
        return self._scorer(frames)


def _adapted(ubm_file: ModelFile, stats: Accumulated, settings: MapSettings) -> ModelFile:
    classes, ubm = tuple(sorted(stats.by_class)), ubm_of(ubm_file)
    models = [adapt(ubm, stats.by_class[name], settings) for name in classes]
    lineage = replace(ubm_file.lineage.then("map-adapt", settings.as_options()), classes=classes)
    arrays = {**ubm_file.arrays, **pack(models, "class")}
    return ModelFile(KIND, lineage, ubm_file.inputs, stats.seen | ubm_file.seen, arrays)


def train(ubm_file: ModelFile, stats: Accumulated, settings: MapSettings) -> ModelFile:
    if len(stats.by_class) < 2:
        raise EmotkError(
            f"the statistics have only the class {some(stats.by_class)}. A classifier needs two."
        )
    if empty := [name for name, own in stats.by_class.items() if not own.frames]:
        raise EmotkError(f"there are no frames to learn {some(empty)} from. Check its audio.")
    return _adapted(ubm_file, stats, settings)


def held_out_scores(
    ubm_file: ModelFile, table: Table, truth: Supervision, settings: MapSettings, threads: int
) -> Iterator[Entry]:
    """Score each inner fold with GMMs that were adapted on the other folds."""
    ubm, entries = ubm_of(ubm_file), {}
    with Spool() as spool:
        for entry in frames_for(ubm_file, ubm.means.shape[1], table):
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
            model = AdaptedGmms(_adapted(ubm_file, Accumulated(others, ubm_file.seen), settings))
            work = batches(map(read, keys[folds == fold]), lambda e: len(e[0].values), CHUNK_FRAMES)
            for scored in ordered_map(model.run, work, threads):
                entries |= {entry.key: entry for entry in scored}
    return iter(entries.values())
