import click

from emotk.cli import _options
from emotk.cli._command import command, with_settings
from emotk.errors import EmotkError
from emotk.models.phone_gmms import GmmSettings
from emotk.steps.classifiers.frame_classifier import with_phones
from emotk.steps.classifiers.gmms import ClassGmms
from emotk.steps.supervision import read_supervision
from emotk.tables.model_file import write_model


@command("train-gmm --phones phones.ctm --per-phone prosody.h5 data/train/utt2label model.h5")
@click.option("--phones", "ctm", metavar="CTM", help="Learn only from frames that have a phone.")
@with_settings(GmmSettings)
@_options.utt2spk
@_options.threads
@click.argument("feats")
@click.argument("utt2label")
@click.argument("model")
def main(
    ctm: str | None,
    utt2spk: str | None,
    threads: int,
    feats: str,
    utt2label: str,
    model: str,
    settings: GmmSettings,
) -> None:
    """Train one maximum-likelihood GMM a class, or a class and phone.

    It learns from the utterances in UTT2LABEL; FEATS may hold others too.
    """
    if settings.per_phone and not ctm:
        raise EmotkError("--per-phone needs --phones CTM, as align-phones writes it.")
    truth = read_supervision(utt2label, utt2spk)
    table = with_phones(truth.read(feats), ctm)
    write_model(model, ClassGmms.fit([table], settings, truth, threads).model)
