import logging
from functools import partial
from itertools import chain

import click

from emotk.audio.clips import Stream
from emotk.audio.decode.live import LiveAudio
from emotk.audio.decode.sound import RATE_LIMITS
from emotk.audio.reading import map_clips
from emotk.cli import _options
from emotk.cli._command import command, with_settings
from emotk.errors import EmotkError, tallied
from emotk.predict.analysis import Analyser, LabellingSettings
from emotk.predict.labelling import Labeller
from emotk.predict.outputs import open_writers
from emotk.predict.sources import utterances_in, with_speakers, with_turns
from emotk.systems.system import System

log = logging.getLogger(__name__)


@command(
    "predict model.h5 call.wav\n"
    "predict --summary summary.csv --timelines out/ model.h5 calls/ > labels.tsv\n"
    "arecord -q -f S16_LE -r 16000 | predict model.h5 -"
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["tsv", "jsonl"]),
    default="tsv",
    show_default=True,
    help="Output format.",
)
@click.option(
    "--output",
    metavar="FILE",
    default="-",
    help="Write the rows here, whole or not at all.  [default: standard output]",
)
@click.option(
    "--summary",
    metavar="FILE",
    help="Also write a line for each recording and talker, to a .csv, .tsv or .jsonl file.",
)
@click.option(
    "--timelines",
    metavar="DIR",
    help="Also write a Praat TextGrid and a picture of each long recording.",
)
@with_settings(LabellingSettings)
@_options.class_priors
@click.option("--rttm", metavar="FILE", help="Who speaks when. Each turn is labelled separately.")
@click.option("--utt2spk", metavar="FILE", help="The speaker of each key, path or file stem.")
@click.option(
    "--enrol",
    multiple=True,
    metavar="AUDIO",
    help="Speaker-normalised models: other audio of the one speaker. May be repeated.",
)
@click.option(
    "--raw-rate",
    type=click.IntRange(*RATE_LIMITS),
    metavar="HZ",
    help="Standard input is raw mono 16-bit little-endian samples at this rate.",
)
@_options.audio
@_options.threads
@click.argument("model")
@click.argument("audio", nargs=-1, required=True)
def main(
    form: str,
    output: str,
    summary: str | None,
    timelines: str | None,
    class_priors: str | None,
    rttm: str | None,
    utt2spk: str | None,
    enrol: tuple[str, ...],
    raw_rate: int | None,
    channel: int | None,
    skip_bad: bool,
    threads: int,
    model: str,
    audio: tuple[str, ...],
    settings: LabellingSettings,
) -> None:
    """Label audio with a model file, or with the model that ships, which is named starter.

    AUDIO is files, folders, a table, a wav.scp or data directory, or - for a live stream. A file of
    up to 15 s gets one row. A longer one, and a stream, gets a row for each segment of speech.
    Channels that hold different talkers are labelled separately.
    """
    is_live = "-" in audio
    if is_live and (len(audio) > 1 or timelines or utt2spk or rttm):
        raise EmotkError("a live stream comes alone, and without --timelines, --rttm or --utt2spk.")
    if raw_rate and not is_live:
        raise EmotkError("--raw-rate describes standard input, which is named -.")
    system = System.load(model)
    if enrol and not system.needs_speakers:
        raise EmotkError(f"{model} is not speaker-normalised. Leave out --enrol.")
    analyser = Analyser(system, settings, measures_speech=bool(summary or timelines))
    labeller = Labeller(analyser, class_priors, keeps_waveforms=bool(timelines))
    map_audio = partial(
        map_clips, channel=channel, skip_bad=skip_bad, threads=threads, forks=system.graph.forks
    )
    if enrol:
        rows = map_audio(lambda u, clip: list(analyser.rows(clip, u.is_turn)), utterances_in(enrol))
        labeller = labeller.enrolled(chain.from_iterable(rows))
    if is_live or class_priors:
        labeller.warm_up()
    open_files = partial(open_writers, system, output, form, summary, timelines, channel)
    if is_live:
        live = LiveAudio(raw_rate)
        stream = Stream(live.blocks(), live.source_rate, live.channels, channel)
        with open_files() as writers:
            writers.write_stream(labeller.stream(stream))
    else:
        utterances = utterances_in(audio)
        utterances = with_speakers(utterances, utt2spk) if utt2spk else utterances
        utterances = with_turns(utterances, rttm, channel) if rttm else utterances
        with open_files() as writers:
            for timeline in labeller.timelines(utterances, map_audio, names_are_local=bool(rttm)):
                writers.write(timeline)
    log.info("%s", tallied(writers.labels.elements()) or "no speech was found")
