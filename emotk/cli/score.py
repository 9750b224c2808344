import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from emotk import steps
from emotk.cli._command import (
    class_priors_option,
    command,
    in_order_option,
    keys_option,
    make_settings,
    settings_options,
    threads_option,
    utt2spk_option,
)
from emotk.cli._writing import write_and_count
from emotk.data.endings import AUDIO_ENDINGS
from emotk.data.transcripts import read_transcripts
from emotk.errors import EmotkError
from emotk.models.scoring import ScoreSettings
from emotk.steps.classifiers.frame_classifier import FrameClassifier, with_phones
from emotk.steps.supervision import with_speakers
from emotk.systems import on_tables
from emotk.systems.packing import read_system
from emotk.tables.io import read_table
from emotk.tables.text.lists import read_lines
from emotk.tables.text.workbooks import TABLE_ENDINGS


def _is_audio(source: str) -> bool:
    path = Path(re.sub("^scp(,p)?:", "", source))
    if path.suffix != ".scp" or not path.is_file():
        return path.is_dir() or path.suffix.lower() in (*AUDIO_ENDINGS, *TABLE_ENDINGS)
    first = next((line.strip().lower() for _, line in read_lines(path) if line.strip()), "")
    return "wav" in path.name or first.endswith(AUDIO_ENDINGS)


@command(
    "score model.h5 feats.h5 scores.tsv\n"
    "score model.h5 data/test scores.tsv\n"
    "extract-feats data/test - | score model.h5 - scores.tsv"
)
@settings_options(ScoreSettings)
@click.option("--phones", "ctm", metavar="CTM", help="Score only frames that have a phone.")
@class_priors_option
@utt2spk_option
@in_order_option
@keys_option
@threads_option
@click.argument("model")
@click.argument("sources", metavar="INPUT...", nargs=-1, required=True)
@click.argument("scores")
def main(
    ctm: str | None,
    class_priors: str | None,
    utt2spk: str | None,
    in_order: bool,
    keys: set[str] | None,
    threads: int,
    model: str,
    sources: tuple[str, ...],
    scores: str,
    **options: Any,
) -> None:
    """Score each utterance or frame for each class, with any kind of model, packed or not.

    INPUT is audio: a data directory, wav.scp, corpus table, folder or files. Or it is the model's
    tables: features for GMMs, a Kaldi `text` for text models, and for a linear model each table of
    vectors or the frames that they are pooled from.

    GMMs and n-grams give the mean natural log-likelihood of the frames or words; adapted GMMs, its
    ratio to the UBM's. Each row says whether the model was trained on its audio or speaker.
    """
    *nodes, last = read_system(model).nodes
    defaults = ScoreSettings().as_options().items()
    chosen = dict(make_settings(ScoreSettings, options).as_options().items() - defaults)
    chosen |= {"class-priors": class_priors} if class_priors else {}
    nodes.append(replace(last, file=replace(last.file, options={**last.file.options, **chosen})))
    kind = steps.operator_class(last.file.kind)
    if ctm and not issubclass(kind, FrameClassifier):
        raise EmotkError(f"{model} is not a lone model of GMMs, so it has no frames or phones.")
    takes_scores = any(node.file.lineage.classes and not node.sources for node in nodes)
    if all(map(_is_audio, sources)) and not (kind.takes_text or takes_scores):
        from emotk.cli._from_audio import run_on_audio

        found = run_on_audio(nodes[:-1] if ctm else nodes, sources, keys, utt2spk, threads)
        if not ctm:
            write_and_count(scores, found.lineage, found)
            return
        tables = [found]
    else:
        read = read_transcripts if kind.takes_text else read_table
        tables = [with_speakers(read(each, keys), utt2spk) for each in sources]
    bound = on_tables.bind(nodes, [with_phones(each, ctm) for each in tables], in_order)
    found = on_tables.run(nodes, bound, threads)
    write_and_count(scores, found.lineage, found)
