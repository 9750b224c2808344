import re
from dataclasses import replace
from pathlib import Path

import click

from emotk.cli import _options
from emotk.cli._command import command, with_settings
from emotk.cli._writing import write_and_count
from emotk.data.endings import AUDIO_ENDINGS
from emotk.data.transcripts import read_transcripts
from emotk.errors import EmotkError
from emotk.models.scoring import ScoreSettings
from emotk.steps.classifiers.frame_classifier import FrameClassifier, with_phones
from emotk.steps.step import step_class
from emotk.steps.supervision import with_speakers
from emotk.systems import on_tables
from emotk.systems.graph import require_audio_inputs
from emotk.systems.packing import read_system
from emotk.tables.io import read_table
from emotk.tables.lineage import FEATURES, DataKind
from emotk.tables.node import GIVEN
from emotk.tables.streams import is_command
from emotk.tables.text.lists import read_lines
from emotk.tables.text.workbooks import TABLE_ENDINGS

_AUDIO_SIGNATURES = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"NIST", b"ID3", b"AUDIO")


def _holds_audio(location: str, listed_in: Path) -> bool:
    """A line of an scp list is judged by what it points to. A command is not run to find out."""
    if is_command(location):
        return "wav" in re.split(r"[\W_]", listed_in.name)
    path, _, offset = location.rpartition(":")
    try:
        with Path(path if offset.isdecimal() else location).open("rb") as file:
            file.seek(int(offset) if offset.isdecimal() else 0)
            return file.read(8).startswith(_AUDIO_SIGNATURES) or location.lower().endswith(
                AUDIO_ENDINGS
            )
    except (OSError, ValueError):
        return location.lower().endswith(AUDIO_ENDINGS)


def _is_audio(argument: str) -> bool:
    """Whether an argument names audio, and not a table of features."""
    path = Path(re.sub("^scp(,p)?:", "", argument))
    if path.suffix != ".scp" or not path.is_file():
        return path.is_dir() or path.suffix.lower() in (*AUDIO_ENDINGS, *TABLE_ENDINGS)
    first = next((line.split(maxsplit=1)[-1] for _, line in read_lines(path) if line.strip()), "")
    return path.name == "wav.scp" or _holds_audio(first.strip(), path)


@command(
    "score model.h5 feats.h5 scores.tsv\n"
    "score model.h5 data/test scores.tsv\n"
    "extract-feats data/test - | score model.h5 - scores.tsv"
)
@with_settings(ScoreSettings)
@click.option("--phones", "ctm", metavar="CTM", help="Score only frames that have a phone.")
@_options.class_priors
@_options.utt2spk
@_options.in_order
@_options.keys
@_options.threads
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
    settings: ScoreSettings,
) -> None:
    """Score each utterance or frame for each class, with any kind of model, packed or not.

    INPUT is audio: a data directory, wav.scp, corpus table, folder or files. Or it is the model's
    tables: features for GMMs, a Kaldi `text` for text models, and for a linear model each table of
    vectors or the frames that they are pooled from.

    GMMs and n-grams give the mean natural log-likelihood of the frames or words; adapted GMMs, its
    ratio to the UBM's. Each row says whether the model was trained on its audio or speaker.
    """
    output = read_system(model).output
    defaults = ScoreSettings().as_options().items()
    chosen = dict(settings.as_options().items() - defaults)
    chosen |= {"class-priors": class_priors} if class_priors else {}
    output, kind = replace(output, options={**output.options, **chosen}), step_class(output)
    if ctm and not issubclass(kind, FrameClassifier):
        raise EmotkError(f"{model} is not a lone model of GMMs, so it has no frames or phones.")
    # A lone fuser's score tables and a text model's folder would pass for audio by their names.
    needs_tables = output.inputs[0].kind == GIVEN and FEATURES.isdisjoint(kind.takes)
    if not needs_tables and all(map(_is_audio, sources)):
        from emotk.predict.sources import utterances_to_score
        from emotk.systems import on_audio

        utterances, name = utterances_to_score(sources, keys, utt2spk), " ".join(sources)
        if not ctm:
            write_and_count(scores, on_audio.run(output, utterances, name, threads))
            return
        require_audio_inputs(output)
        tables = [on_audio.run(output.inputs[0], utterances, name, threads)]
    else:
        read = read_transcripts if DataKind.TEXT in kind.takes else read_table
        tables = [with_speakers(read(each, keys), utt2spk) for each in sources]
    tables = [with_phones(each, ctm) for each in tables]
    write_and_count(scores, on_tables.run(output, tables, threads, in_order))
