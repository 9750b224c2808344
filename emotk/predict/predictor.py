"""A model as `emotk.api` gives it: what predict does, on samples, files and streams."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from emotk.arrays import Floats
from emotk.audio.clips import Clip, Stream
from emotk.audio.decode.sound import check_format
from emotk.audio.reading import map_clips
from emotk.data.directory import Utterance
from emotk.errors import EmotkError
from emotk.features.samples import mono
from emotk.files import StrPath
from emotk.models.priors import format_priors
from emotk.predict.analysis import Analyser, LabellingSettings
from emotk.predict.labelling import Labeller, MapAudio
from emotk.predict.segmenters import ByChannel
from emotk.predict.sources import utterances_in, with_turns
from emotk.predict.summary import SummaryLine, summarise
from emotk.predict.timeline import Prediction, Row
from emotk.settings import Value, option_name
from emotk.systems.system import System

_SEVERAL_TALKERS = "the channels hold different talkers: give a channel, or use timeline"


def _by_channel(samples: Floats, rate: int) -> Floats:
    """Check a caller's samples, and give them as float32 (samples, channels)."""
    given = np.asarray(samples)
    checked = mono(given)[:, None]
    if given.ndim == 2 and given.shape[1] > 1:
        checked = np.stack([mono(each) for each in given.T], axis=1)
    check_format("the audio", rate, checked.shape[1])
    return checked


def clip_of(samples: Floats, rate: int, channel: int | None = None) -> Clip:
    return Clip.of_samples(_by_channel(samples, rate), int(rate), channel)


class Predictor:
    """A model, ready to label audio. Threads may share it.

    Samples are floats from -1 to 1 or 16-bit integers, shaped (samples,) or (samples, channels).
    `priors` gives each class's share, or is "equal". `enrolment` is two or more other clips of the
    speaker, at the same rate, for a speaker-normalised model. `settings` are predict's `min_pause`,
    `smooth`, `talker_baseline` and `split_channels`.
    """

    def __init__(self, path: str) -> None:
        self._system = system = System.load(path)
        self.classes, self.is_ratings = system.classes, system.is_ratings
        self.needs_speakers, self.cutoffs = system.needs_speakers, system.cutoffs

    def _labeller(
        self,
        priors: Mapping[str, float] | str | None,
        enrolment: Sequence[Floats],
        rate: int | None,
        settings: Mapping[str, Value],
        measures_speech: bool = True,
    ) -> Labeller:
        chosen = LabellingSettings.from_options({option_name(k): v for k, v in settings.items()})
        analyser = Analyser(self._system, chosen, measures_speech)
        labeller = Labeller(analyser, format_priors(priors) or None)
        if not self.needs_speakers or not len(enrolment):
            return labeller
        if rate is None:
            raise EmotkError("the enrolment's samples need their rate. Give it as `rate`.")
        return labeller.enrolled(analyser.whole(clip_of(each, rate)) for each in enrolment)

    def predict(
        self,
        samples: Floats,
        rate: int,
        *,
        channel: int | None = None,
        priors: Mapping[str, float] | str | None = None,
        enrolment: Sequence[Floats] = (),
    ) -> Prediction:
        """Give one utterance one label. Its channels are mixed, unless one is chosen."""
        clip = clip_of(samples, rate, channel)
        labeller = self._labeller(priors, enrolment, rate, {}, measures_speech=False)
        found = labeller.decide(labeller.analyser.whole(clip))
        if found.scores and ByChannel.of(clip, "auto").talkers:
            return replace(found, note="; ".join(filter(None, [found.note, _SEVERAL_TALKERS])))
        return found

    def timeline(
        self,
        audio: StrPath | Floats,
        rate: int | None = None,
        *,
        channel: int | None = None,
        rttm: StrPath | None = None,
        priors: Mapping[str, float] | str | None = None,
        enrolment: Sequence[Floats] = (),
        **settings: Value,
    ) -> list[Row]:
        """The rows that predict gives for a path, or for samples at `rate`."""
        map_audio: MapAudio
        if isinstance(audio, str | os.PathLike):
            utterances = utterances_in([str(audio)])
            utterances = with_turns(utterances, rttm, channel) if rttm else utterances
            map_audio = partial(map_clips, channel=channel)
        elif rate is None or rttm:
            raise EmotkError("samples need their `rate`, and only a path can have an `rttm`.")
        else:
            utterances, clip = [Utterance("-", "-")], clip_of(audio, rate, channel)

            def map_audio(work: Callable[[Utterance, Clip], Any], own: Sequence[Utterance]) -> Any:
                return (work(each, clip) for each in own)

        labeller = self._labeller(priors, enrolment, rate, settings)
        timelines = labeller.timelines(utterances, map_audio, names_are_local=bool(rttm))
        return [row for each in timelines for row in each.rows]

    def stream(
        self,
        blocks: Iterable[Floats],
        rate: int,
        *,
        channel: int | None = None,
        priors: Mapping[str, float] | str | None = None,
        enrolment: Sequence[Floats] = (),
        **settings: Value,
    ) -> Iterator[Row]:
        """Label consecutive blocks of any size. Each row comes as soon as its pause is over."""
        labeller = self._labeller(priors, enrolment, rate, settings)
        checked = (_by_channel(each, rate) for each in blocks)
        if (first := next(checked, None)) is None:
            return

        def alike(block: Floats) -> Floats:
            if block.shape[1] != first.shape[1]:
                raise EmotkError("the stream's number of channels changed. Keep it the same.")
            return block

        every = chain([first], map(alike, checked))
        yield from labeller.stream(Stream(every, int(rate), first.shape[1], channel))

    def summary(self, rows: Iterable[Row]) -> list[SummaryLine]:
        """What predict --summary writes: a dictionary for each recording and talker."""
        return list(summarise(rows, self._system))
