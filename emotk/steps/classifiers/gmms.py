"""One maximum-likelihood GMM a class, shared by all phones or one set a phone (Sethu 2008)."""

import logging
from collections.abc import Sequence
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
from emotk.steps.training import Learned
from emotk.steps.ubm import pack, unpack
from emotk.tables.entry import Table
from emotk.tables.lineage import Lineage
from emotk.tables.node import Node
from emotk.tables.spool import Spool

log = logging.getLogger(__name__)


class ClassGmms(FrameClassifier):
    kind, command = "gmms", "train-gmm"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        phones, count = node.text("phones"), len(node.lineage.classes)
        if SHARED not in phones:
            raise node.damaged()
        gmms = unpack(node, "class", count * len(phones))
        self._sets = {phone: gmms[at * count : (at + 1) * count] for at, phone in enumerate(phones)}
        self.width, self.needs_phones = gmms[0].means.shape[1], len(phones) > 1

    def score_frames(self, frames: Floats, phones: Phones) -> Floats:
        return phone_gmms.log_likelihoods(self._sets, frames, phones)

    @classmethod
    def learn(
        cls, tables: Sequence[Table], settings: GmmSettings, truth: Supervision, threads: int
    ) -> Learned:
        """For GMMs of each phone, the entries' symbols are the phones of their frames."""
        (table,), phones = tables, set[str]()
        with Spool() as spool:
            for entry in as_frames(table):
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
                    return em.train(
                        spool.frames((phone, name)).for_many_passes(), settings, threads
                    )
                except EmotkError as error:
                    raise EmotkError(f"class {name}: {error}") from None

            gmms = [fit(*pair) for pair in product(modelled, truth.names)]
            frames = spool.frames(*product([SHARED], truth.names)).count
        if sparse:
            log.info("too few frames, so backing off to the shared GMMs: %s", some(sparse, 40))
        log.info("%s from %s", counted(len(gmms), "GMM"), counted(frames, "frame"))
        output = Lineage(timing=table.lineage.timing, classes=truth.names)
        return Learned(pack(gmms, "class"), output, {"phones": modelled})
