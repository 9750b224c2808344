import logging
from dataclasses import replace
from itertools import product
from typing import Any

import click
import numpy as np

from emotk.cli._command import command, make_settings, settings_options, threads_option
from emotk.errors import EmotkError, counted, some
from emotk.models import em
from emotk.models.gmm import Gmm
from emotk.models.phone_gmms import SHARED, GmmSettings
from emotk.phones.joining import frames_with_phones
from emotk.tables import gmm_file
from emotk.tables.features import as_frames
from emotk.tables.io import read_table
from emotk.tables.lists import read_labels, require_classes
from emotk.tables.model_file import Kind, ModelFile, write_model
from emotk.tables.seen import Seen
from emotk.tables.spool import Spool

log = logging.getLogger(__name__)


@command("train-gmm --phones phones.ctm --per-phone prosody.h5 data/train/utt2label model.h5")
@click.option("--phones", "ctm", metavar="CTM", help="Learn only from frames that have a phone.")
@settings_options(GmmSettings)
@threads_option
@click.argument("feats")
@click.argument("utt2label")
@click.argument("model")
def main(
    ctm: str | None, threads: int, feats: str, utt2label: str, model: str, **options: Any
) -> None:
    """Train one maximum-likelihood GMM a class, or a class and phone.

    It learns from the utterances in UTT2LABEL; FEATS may hold others too.
    """
    settings = make_settings(GmmSettings, options)
    if settings.per_phone and not ctm:
        raise EmotkError("--per-phone needs --phones CTM, as align-phones writes it.")
    labels = read_labels(utt2label)
    classes = require_classes(labels.values(), utt2label)
    table = read_table(feats, labels)
    entries = as_frames(table)
    seen = Seen()
    phones: set[str] = set()
    with Spool() as spool:
        for entry, own in frames_with_phones(table, entries, ctm):
            seen.add(entry)
            spool.add(entry.key, entry.values, (SHARED, labels[entry.key]))
            for phone in np.unique(own).tolist() if settings.per_phone else ():
                phones.add(phone)
                spool.add(entry.key, entry.values[own == phone], (phone, labels[entry.key]))

        least = settings.num_gauss * settings.frames_per_gauss
        sparse = {
            p for p, name in product(phones, classes) if spool.frames((p, name)).count < least
        }
        owners = [SHARED, *sorted(phones - sparse)]

        def train(phone: str, name: str) -> Gmm:
            try:
                return em.train(spool.frames((phone, name)), settings, threads)
            except EmotkError as error:
                raise EmotkError(f"class {name}: {error}") from None

        gmms = [train(phone, name) for phone, name in product(owners, classes)]
        frames = spool.frames(*product([SHARED], classes)).count
    lineage = replace(table.lineage.then("train-gmm", settings.as_options()), classes=classes)
    arrays = gmm_file.pack(gmms, "class")
    write_model(
        model, ModelFile(Kind.PER_CLASS, lineage, [table.lineage], seen, arrays, {"phones": owners})
    )
    if sparse:
        log.info("too few frames, so backing off to the shared GMMs: %s", some(sparse, 40))
    log.info("%s from %s", counted(len(gmms), "GMM"), counted(frames, "frame"))
