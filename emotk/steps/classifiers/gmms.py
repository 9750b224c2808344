"""One maximum-likelihood GMM a class, shared by all phones or one set a phone (Sethu 2008)."""

import logging
from dataclasses import replace
from itertools import product

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError, counted, some
from emotk.models import em, phone_gmms
from emotk.models.gmm import Gmm
from emotk.models.phone_gmms import SHARED, GmmSettings
from emotk.phones.frame_phones import Phones
from emotk.steps.classifiers.frame_classifier import FrameClassifier
from emotk.steps.inputs import as_frames
from emotk.steps.supervision import Supervision
from emotk.steps.ubm import pack, unpack
from emotk.tables.entry import Table
from emotk.tables.formats import hdf5
from emotk.tables.model_file import ModelFile
from emotk.tables.spool import Spool
from emotk.tables.training_set import Seen

log = logging.getLogger(__name__)
KIND = "gmms"


class ClassGmms(FrameClassifier):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        phones, count = file.text("phones"), len(file.lineage.classes)
        if SHARED not in phones:
            raise hdf5.damaged(file.name)
        gmms = unpack(file, "class", count * len(phones))
        self._sets = {phone: gmms[at * count : (at + 1) * count] for at, phone in enumerate(phones)}
        self.width, self.needs_phones = gmms[0].means.shape[1], len(phones) > 1

    def score_frames(self, frames: Floats, phones: Phones) -> Floats:
        return phone_gmms.log_likelihoods(self._sets, frames, phones)


def train(table: Table, truth: Supervision, settings: GmmSettings, threads: int) -> ModelFile:
    """For GMMs of each phone, the entries' symbols are the phones of their frames."""
    seen, phones = Seen(), set[str]()
    with Spool() as spool:
        for entry in seen.adding(as_frames(table)):
            label, own = truth.labels[entry.key], np.array(entry.symbols)
            spool.add(entry.key, entry.values, (SHARED, label))
            for phone in np.unique(own).tolist() if settings.per_phone else ():
                phones.add(phone)
                spool.add(entry.key, entry.values[own == phone], (phone, label))
        least = settings.num_gauss * settings.frames_per_gauss
        sparse = {
            pair[0] for pair in product(phones, truth.names) if spool.frames(pair).count < least
        }
        modelled = [SHARED, *sorted(phones - sparse)]

        def fit(phone: str, name: str) -> Gmm:
            try:
                return em.train(spool.frames((phone, name)), settings, threads)
            except EmotkError as error:
                raise EmotkError(f"class {name}: {error}") from None

        gmms = [fit(*pair) for pair in product(modelled, truth.names)]
        frames = spool.frames(*product([SHARED], truth.names)).count
    if sparse:
        log.info("too few frames, so backing off to the shared GMMs: %s", some(sparse, 40))
    log.info("%s from %s", counted(len(gmms), "GMM"), counted(frames, "frame"))
    lineage = table.lineage.outline().then("train-gmm", settings.as_options())
    lineage = replace(lineage, classes=truth.names)
    return ModelFile(
        KIND, lineage, [table.lineage], seen, pack(gmms, "class"), {"phones": modelled}
    )
