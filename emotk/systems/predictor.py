"""Running a packed system on samples, with the same code as the single commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.features.activity import is_telephone_band
from emotk.features.pitch import PitchSettings
from emotk.features.samples import mono, resampled
from emotk.features.types import front_end_of
from emotk.systems.graph import Enrolment
from emotk.systems.system import Analysis, System

NO_SPEECH = "no-speech"
_LEAST_SECONDS, _LEAST_VOICED_SECONDS = 0.25, 0.05
_WIDE_BAND = 6000
_PITCH = {"type": "pitch", **PitchSettings(tracker="yin").as_options()}

Norms = Enrolment | tuple[()]


@dataclass(frozen=True)
class Evidence:
    """What each classifier made of an utterance; None if it holds no speech."""

    inputs: Analysis | None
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
        self._system = system = System.load(path)
        self.classes, self.needs_speakers = system.classes, system.needs_speakers
        self.forks, self._top_frequency = system.forks, system.top_frequency
        self._voicing = front_end_of(_PITCH)

    def listen(self, samples: Floats, rate: int) -> Evidence:
        """Take one utterance of float32 mono samples."""
        if len(samples) < _LEAST_SECONDS * rate:
            return Evidence(None, ["too short"])
        voiced = self._voicing.extract(resampled([samples], rate, self._voicing.rate))
        if len(voiced.values) * self._voicing.shift < _LEAST_VOICED_SECONDS:
            return Evidence(None, ["no voiced sound"])
        notes = [f"lacks the band over {rate // 2} Hz"] * (rate / 2 < self._top_frequency)
        if not notes and self._top_frequency > _WIDE_BAND and is_telephone_band(samples, rate):
            notes.append("lacks the band over 4000 Hz")
        return Evidence(self._system.analyse(samples, rate), notes)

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
        return self._system.enrol(spoken)

    def decide(
        self, evidence: Evidence, norms: Norms = (), priors: str | None = None
    ) -> Prediction:
        note = "; ".join(evidence.notes)
        if evidence.inputs is None:
            return Prediction(NO_SPEECH, {}, note)
        fused, doubts = self._system.score(evidence.inputs, norms or None, priors)
        note = "; ".join([*evidence.notes, *doubts])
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
