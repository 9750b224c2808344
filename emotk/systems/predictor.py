"""Running a packed system on samples, with the same code as the single commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.features.activity import is_telephone_band
from emotk.features.pitch import PitchSettings
from emotk.features.samples import mono, resampled
from emotk.features.types import front_end_of
from emotk.features.voice import VoiceSettings
from emotk.systems.classifiers import classifiers_of
from emotk.systems.packing import read_system
from emotk.tables.fuser_file import apply_fuser

NO_SPEECH = "no-speech"
_LEAST_SECONDS, _LEAST_VOICED_SECONDS = 0.25, 0.05
_WIDE_BAND = 6000
# Both keep the same frames. The first is cheaper, unless the system needs the second anyway.
_PITCH = {"type": "pitch", **PitchSettings(tracker="yin").as_options()}
_VOICE = {"type": "voice", **VoiceSettings().as_options()}

Norms = Sequence[Floats | None]
"""A speaker's mean and deviation for each classifier that needs them."""


@dataclass(frozen=True)
class Evidence:
    """What each classifier made of an utterance; None if it holds no speech."""

    inputs: list[Floats] | None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Prediction:
    label: str
    """A class, or `no-speech`."""
    scores: Mapping[str, float]
    """By class: probabilities, from a logistic fuser. Empty for `no-speech`."""
    note: str = ""
    """Why there is no label, or why to doubt it."""


class Predictor:
    """A model file from pack-model. Threads may share it."""

    def __init__(self, path: str) -> None:
        system = read_system(path)
        self._fuser, self._classifiers = system.parts.fuser, classifiers_of(system)
        self.classes = self._fuser.lineage.classes
        self.needs_speakers = any(each.needs_speakers for each in self._classifiers)
        wanted = [
            [dict(each.steps[0].settings) for each in file.inputs]
            for file in system.parts.classifiers
        ]
        distinct = [_VOICE if any(_VOICE in own for own in wanted) else _PITCH]
        for each in chain.from_iterable(wanted):
            if each not in distinct:
                distinct.append(each)
        self._front_ends = [front_end_of(each) for each in distinct]
        self._inputs = [[distinct.index(each) for each in own] for own in wanted]
        self.forks = all(each.forks for each in self._front_ends)
        self._top_frequency = max(each.top_frequency for each in self._front_ends)

    def listen(self, samples: Floats, rate: int) -> Evidence:
        """Take one utterance of float32 mono samples."""
        if len(samples) < _LEAST_SECONDS * rate:
            return Evidence(None, ["too short"])
        at_rate = {
            wanted: list(resampled([samples], rate, wanted))
            for wanted in {each.rate for each in self._front_ends}
        }
        voicing, *others = self._front_ends
        features = [voicing.extract(at_rate[voicing.rate])]
        if len(features[0].values) * voicing.shift < _LEAST_VOICED_SECONDS:
            return Evidence(None, ["no voiced sound"])
        features += [each.extract(at_rate[each.rate]) for each in others]
        notes = [f"lacks the band over {rate // 2} Hz"] * (rate / 2 < self._top_frequency)
        if not notes and self._top_frequency > _WIDE_BAND and is_telephone_band(samples, rate):
            notes.append("lacks the band over 4000 Hz")
        inputs = [
            classifier.evidence([features[at] for at in places], notes)
            for classifier, places in zip(self._classifiers, self._inputs, strict=True)
        ]
        return Evidence(inputs, list(dict.fromkeys(notes)))

    def warm_up(self) -> None:
        """Load the compiled code now, so that a live stream's first piece does not wait for it."""
        rate = 22050
        self.listen(np.sin(np.arange(rate, dtype=np.float32) / 20), rate)

    def norms_of(self, heard: Sequence[Evidence], whose: str) -> Norms:
        """A speaker's normalisation, from two or more of their utterances."""
        spoken = [each.inputs for each in heard if each.inputs]
        if len(spoken) < 2:
            raise EmotkError(
                f"the model is speaker-normalised, and {whose} has under two utterances.\n"
                "Give more of that speaker's speech, in varied moods, or use another model."
            )
        return [
            own.norm_of(each[at] for each in spoken) for at, own in enumerate(self._classifiers)
        ]

    def decide(
        self, evidence: Evidence, norms: Norms = (), priors: str | None = None
    ) -> Prediction:
        note = "; ".join(evidence.notes)
        if evidence.inputs is None:
            return Prediction(NO_SPEECH, {}, note)
        if self.needs_speakers and not norms:
            raise EmotkError("the model is speaker-normalised, so it needs enrolment audio.")
        streams = [
            classifier.scores(evidence.inputs[at], norms[at] if norms else None)
            for at, classifier in enumerate(self._classifiers)
        ]
        fused = apply_fuser(self._fuser, np.array([streams], np.float64), priors)[0]
        scores = dict(zip(self.classes, fused.tolist(), strict=True))
        return Prediction(self.classes[int(fused.argmax())], scores, note)

    def predict(
        self, samples: Floats, rate: int, *, enrolment: Sequence[Floats] = ()
    ) -> Prediction:
        """Label one utterance. `enrolment` is other audio of its speaker, if the model needs it."""
        norms: Norms = ()
        if self.needs_speakers:
            norms = self.norms_of(
                [self.listen(mono(each), rate) for each in enrolment], "the enrolment"
            )
        return self.decide(self.listen(mono(samples), rate), norms)
