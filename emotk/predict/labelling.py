"""From utterances to timelines: scoring their speech, with each speaker's norm if it is needed."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from emotk.audio.clips import Clip, Stream
from emotk.data.directory import Utterance
from emotk.errors import EmotkError, some
from emotk.features.framing import even_blocks
from emotk.models.calm import CalmSpeech
from emotk.predict.analysis import Analyser, UnscoredRow
from emotk.predict.baseline import against_baselines, against_running_baselines
from emotk.predict.timeline import (
    NO_SPEECH,
    Prediction,
    Row,
    Talker,
    Timeline,
    Waveform,
    label_of,
    smoothed,
)
from emotk.steps.classifiers.linear import UNUSUAL
from emotk.systems.graph import Enrolment

_WAVEFORM_STEPS, _LEAST_WAVEFORM_STEP = 2000, 0.01

MapAudio = Callable[[Callable[[Utterance, Clip], Any], Sequence[Utterance]], Iterator[Any]]
"""Opens each utterance, applies a function to it, and gives the results in order."""


def _recording_of(utterance: Utterance) -> str:
    return utterance.recording or utterance.key


def _by_recording(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Bring each recording's segments together, in order of time."""
    places: dict[tuple[str, str], int] = {}
    return sorted(
        utterances,
        key=lambda u: (places.setdefault((_recording_of(u), u.audio), len(places)), u.start),
    )


def _whole_recordings(
    parts: Iterable[Timeline], counts: Mapping[str, int]
) -> Iterator[list[Timeline]]:
    """Give a recording's parts as soon as all have come, or the rest have been skipped."""
    held: list[Timeline] = []
    for part in parts:
        if held and held[0].recording != part.recording:
            yield held
            held = []
        held.append(part)
        if len(held) == counts[part.recording]:
            yield held
            held = []
    if held:
        yield held


def _waveform(utterance: Utterance, audio: Clip) -> Waveform:
    step = int(audio.source_rate * max(_LEAST_WAVEFORM_STEP, audio.seconds / _WAVEFORM_STEPS))
    blocks = even_blocks(audio.channel_blocks(audio.source_rate), step)
    peaks = np.array([np.abs(each).max(axis=0) for each in blocks]).reshape(-1, audio.channels)
    return Waveform(utterance.speaker, utterance.start, utterance.start + audio.seconds, peaks)


class _Person(NamedTuple):
    """Whose speech is enrolled together."""

    talker: Talker
    recording: str
    """Empty if the speaker's name means the same person in all recordings."""

    def __str__(self) -> str:
        where = f" in {self.recording}" if self.recording else ""
        return f"speaker {self.talker}{where}"


@dataclass(frozen=True)
class Labeller:
    analyser: Analyser
    priors: str | None = None
    """As --class-priors spells them."""
    enrolment: Enrolment | None = None
    """Of the one speaker of all the audio, if the system is speaker-normalised."""
    keeps_waveforms: bool = False

    def decide(self, row: UnscoredRow, enrolment: Enrolment | None = None) -> Prediction:
        if row.analysed is None:
            return Prediction(NO_SPEECH, {}, row.note)
        system, own = self.analyser.system, self.enrolment if enrolment is None else enrolment
        values, notes = system.score(row.analysed, own, self.priors)
        scores = dict(zip(system.classes, values.tolist(), strict=True))
        # A missing band does little harm where the model finds the audio usual all the same.
        if row.note and (UNUSUAL in notes or not system.detects_novelty):
            notes.insert(0, row.note)
        return Prediction(label_of(scores, system.is_ratings), scores, "; ".join(notes))

    def _enrol(self, rows: Iterable[UnscoredRow], whose: str) -> Enrolment:
        spoken = [each.analysed for each in rows if each.analysed is not None]
        if len(spoken) < 2:
            raise EmotkError(
                f"the model is speaker-normalised, and {whose} has under two utterances.\n"
                "Give more of that speaker's speech, in varied moods, or use another model."
            )
        return self.analyser.system.enrol(spoken)

    def enrolled(self, rows: Iterable[UnscoredRow]) -> "Labeller":
        """A labeller for the one speaker of these rows."""
        return replace(self, enrolment=self._enrol(rows, "the enrolment"))

    def _scored(
        self, utterance: Utterance, row: UnscoredRow, enrolment: Enrolment | None = None
    ) -> Row:
        return Row(
            **vars(self.decide(row, enrolment)),
            file=utterance.key,
            recording=_recording_of(utterance),
            start=utterance.start + row.start,
            end=utterance.start + row.end,
            channel=row.talker.channel,
            speaker=row.talker.speaker or utterance.speaker,
            speech_seconds=row.speech_seconds,
            priors=self.analyser.system.priors(self.priors),
        )

    @property
    def _calm(self) -> CalmSpeech | None:
        return self.analyser.system.calm if self.analyser.settings.talker_baseline else None

    def _empty_timeline(self, utterance: Utterance, audio: Clip) -> Timeline:
        waveforms = [_waveform(utterance, audio)] if self.keeps_waveforms else []
        return Timeline(_recording_of(utterance), utterance.start + audio.seconds, [], waveforms)

    def _label(self, utterance: Utterance, audio: Clip) -> Timeline:
        rows = [
            self._scored(utterance, each) for each in self.analyser.rows(audio, utterance.is_turn)
        ]
        return replace(self._empty_timeline(utterance, audio), rows=rows)

    def _label_by_speaker(
        self, utterances: Sequence[Utterance], map_audio: MapAudio, names_are_local: bool
    ) -> Iterator[Timeline]:
        """Normalise each speaker by all of their speech, so none is scored until all is read."""
        if unknown := [each.key for each in utterances if not each.speaker]:
            raise EmotkError(
                f"the model is speaker-normalised, and the speaker of {some(unknown)} is not "
                "known.\nGive --utt2spk or --rttm, or other audio of the speaker with --enrol."
            )

        def analyse(utterance: Utterance, audio: Clip) -> Any:
            rows = list(self.analyser.rows(audio, utterance.is_turn))
            is_split = any(row.talker.channel != audio.channel for row in rows)
            recording = _recording_of(utterance) if is_split or names_are_local else ""
            channels = (row.talker.channel if is_split else None for row in rows)
            people = [_Person(Talker(each, utterance.speaker), recording) for each in channels]
            timeline = self._empty_timeline(utterance, audio)
            return utterance, list(zip(people, rows, strict=True)), timeline

        analysed = list(map_audio(analyse, utterances))
        speech: dict[_Person, list[UnscoredRow]] = {}
        for _, rows, _ in analysed:
            for person, row in rows:
                if row.analysed is not None:
                    speech.setdefault(person, []).append(row)
        enrolments = {person: self._enrol(own, str(person)) for person, own in speech.items()}
        for utterance, rows, timeline in analysed:
            scored = [self._scored(utterance, row, enrolments.get(person)) for person, row in rows]
            yield replace(timeline, rows=scored)

    def timelines(
        self, utterances: Sequence[Utterance], map_audio: MapAudio, names_are_local: bool = False
    ) -> Iterator[Timeline]:
        """One for each recording, with its rows in order of time.

        With `names_are_local`, a speaker's name holds only within a recording, as in RTTM.
        """
        parts: Iterator[Timeline]
        utterances = _by_recording(utterances)
        if self.analyser.system.needs_speakers and self.enrolment is None:
            parts = self._label_by_speaker(utterances, map_audio, names_are_local)
        else:
            parts = map_audio(self._label, utterances)
        for own in _whole_recordings(parts, Counter(map(_recording_of, utterances))):
            rows = [row for each in own for row in each.rows]
            if calm := self._calm:
                rows = against_baselines(rows, calm)
            if weight := self.analyser.settings.smooth:
                rows = smoothed(rows, weight, self.analyser.system.is_ratings)
            rows.sort(key=lambda row: (row.start, row.channel or 0))
            waveforms = [waveform for each in own for waveform in each.waveforms]
            yield Timeline(own[0].recording, max(each.seconds for each in own), rows, waveforms)

    def stream(self, audio: Stream) -> Iterator[Row]:
        """Each row comes as soon as its pause is over."""
        if self.analyser.system.needs_speakers and self.enrolment is None:
            raise EmotkError("the model is speaker-normalised, so a stream needs --enrol.")
        if self.analyser.settings.smooth:
            raise EmotkError("--smooth needs the speech that follows, so a stream cannot have it.")
        rows = (self._scored(Utterance("-", "-"), each) for each in self.analyser.rows(audio))
        yield from against_running_baselines(rows, self._calm) if self._calm else rows

    def warm_up(self) -> None:
        """Score a tone, to load the compiled code and to refuse bad priors before any audio."""
        tone = self.analyser.warm_up()
        if self.enrolment is not None or not self.analyser.system.needs_speakers:
            self.decide(tone)
