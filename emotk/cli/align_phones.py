"""align-phones: forced alignment, phone recognition, or import of existing labels."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import click

from emotk.audio.clips import Clip
from emotk.audio.reading import map_clips
from emotk.cli import _options
from emotk.cli._command import command, flag, make_settings, settings_options
from emotk.data.directory import Utterance, read_audio_list
from emotk.errors import EmotkError, some
from emotk.parallel import progress
from emotk.phones import collecting
from emotk.phones.formats.importing import LabelImporter
from emotk.phones.formats.label_files import LabelSettings
from emotk.phones.intervals import Alignment
from emotk.phones.maps import PhoneMap
from emotk.settings import Settings

log = logging.getLogger(__name__)


def _align(
    utterances: Sequence[Utterance], transcripts: Mapping[str, str], **reading: Any
) -> Iterator[collecting.Labelled]:
    from emotk.phones.align import sphinx
    from emotk.phones.align.aligner import Aligner
    from emotk.phones.align.observations import RATE

    aligner = Aligner(sphinx.read_model(), sphinx.read_dictionary() if transcripts else {})

    def work(utterance: Utterance, clip: Clip) -> tuple[str, float, Alignment]:
        text = transcripts.get(utterance.key, "")
        return utterance.key, clip.seconds, aligner.align(clip.blocks(RATE), clip.seconds, text)

    return collecting.aligned(map_clips(work, utterances, **reading))


@command(
    "align-phones data/train phones.ctm\n"
    "align-phones --textgrids --phone-map none data/train grids\n"
    "align-phones --labels emodb/lablaut data/emodb phones.ctm"
)
@click.option("--text", metavar="FILE", help="Transcripts.  [default: the data directory's text]")
@flag("--ignore-text", "Use the phone loop even where the data directory has a transcript.")
@click.option("--labels", metavar="PATH", help="Import the labels in this file or folder.")
@settings_options(LabelSettings)
@click.option(
    "--phone-map",
    default="sethu",
    metavar="sethu|none|FILE",
    show_default=True,
    help="sethu: Sethu's 23 phone classes. none: keep the symbols. FILE: `symbol class` lines.",
)
@flag("--textgrids", "Make OUT a folder with a Praat TextGrid for each utterance.")
@_options.keys
@_options.audio
@_options.threads
@click.argument("audio")
@click.argument("out")
def main(
    audio: str,
    out: str,
    text: str | None,
    ignore_text: bool,
    labels: str | None,
    phone_map: str,
    textgrids: bool,
    keys: set[str] | None,
    channel: int | None,
    skip_bad: bool,
    threads: int,
    **label_options: Any,
) -> None:
    """Find the phones of English speech, or import existing phone labels.

    AUDIO is a data directory or a wav.scp. An utterance with a transcript is force-aligned to it.
    One with none, or whose transcript does not fit, is decoded with a phone loop. OUT is a CTM
    whose times count from each utterance's start; - is standard output.
    """
    if text is not None and (ignore_text or labels is not None):
        other = "--ignore-text" if ignore_text else "--labels"
        raise EmotkError(f"--text has no meaning with {other}. Leave one of them out.")
    mapping = PhoneMap(phone_map)
    utterances = read_audio_list(audio)
    if keys is not None:
        if absent := keys - {each.key for each in utterances}:
            raise EmotkError(f"--keys lists utterances that {audio} lacks: {some(absent)}.")
        utterances = [each for each in utterances if each.key in keys]
    results: Iterable[collecting.Labelled]
    if not utterances:
        log.warning("%s has no utterances", audio)
        results = []
    elif labels is not None:
        settings = make_settings(LabelSettings, label_options)
        importer = LabelImporter(labels, settings, audio, channel)
        results = collecting.imported(progress(utterances, len(utterances)), importer)
    else:
        make_settings(Settings, label_options, "without --labels")
        transcripts = {} if ignore_text else collecting.read_transcripts(text, audio, utterances)
        results = _align(
            utterances, transcripts, channel=channel, skip_bad=skip_bad, threads=threads
        )
    write = collecting.write_textgrids if textgrids else collecting.write_ctm
    write(collecting.mapped(results, mapping), out)
