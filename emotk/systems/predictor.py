"""Running a packed system on samples, with the same code as the single commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.features.activity import is_telephone_band
from emotk.features.framing import Features, FrontEnd, mono, resampled
from emotk.features.pooling import PoolSettings, statistics
from emotk.features.types import front_end_of
from emotk.features.voice import VoiceSettings
from emotk.models import linear
from emotk.models.adaptation import AdaptedScorer, SupervectorSettings, mean_score, supervector
from emotk.models.gmm import accumulate
from emotk.systems.packing import read_system
from emotk.tables import gmm_file
from emotk.tables.fuser_file import apply_fuser
from emotk.tables.lineage import Lineage, Step
from emotk.tables.model_file import Kind
from emotk.tables.vectors import LinearModel

NO_SPEECH = "no-speech"
_LEAST_SECONDS, _LEAST_VOICED_SECONDS = 0.25, 0.05
_WIDE_BAND = 6000
_VOICING = Step("extract-feats", {"type": "voice", **VoiceSettings().as_options()})

Norms = Sequence[Floats | None]
"""A speaker's mean and deviation for each classifier that needs them."""


@dataclass(frozen=True)
class Evidence:
    """For each classifier, its input vector if it is linear, else its scores. None if no speech."""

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
        packed = read_system(path)
        self._parts, self._least_fits = packed.parts, packed.least_fits
        self.classes = self._parts.fuser.lineage.classes
        self._ubms = {name: gmm_file.ubm_of(each) for name, each in self._parts.ubms.items()}
        self._models: list[LinearModel | AdaptedScorer] = []
        for each, scored in zip(self._parts.classifiers, self._parts.fuser.inputs, strict=True):
            if each.kind == Kind.LINEAR:
                self._models.append(LinearModel.of(each))
            else:
                top = int(scored.steps[-1].settings["top-gauss"]) if scored.steps else 0
                adapted = gmm_file.unpack(each, "class", len(self.classes))
                self._models.append(AdaptedScorer(gmm_file.ubm_of(each), adapted, top))
        self.needs_speakers = any(
            isinstance(m, LinearModel) and m.speaker_norm for m in self._models
        )
        steps = [each.steps[0] for model in self._parts.classifiers for each in model.inputs]
        distinct = {str(step): step for step in [*steps, _VOICING]}
        self._front_ends: dict[str, FrontEnd] = {
            n: front_end_of(s.settings) for n, s in distinct.items()
        }
        self._top_frequency = max(each.top_frequency for each in self._front_ends.values())

    def _vector(self, lineage: Lineage, features: Features, notes: list[str]) -> Floats:
        step = lineage.steps[-1]
        if step.command != "pool-feats":
            return features.values
        if "ubm" not in step.settings:
            return statistics(
                features.values, features.frames, PoolSettings.from_options(step.settings)
            )
        name = str(step.settings["ubm"])
        gathered = accumulate(self._ubms[name], features.values)
        if gathered.log_likelihood < gathered.frames * self._least_fits[name]:
            notes.append("unlike the training audio")
        settings = SupervectorSettings(float(step.settings["relevance"]))
        return supervector(self._ubms[name], gathered, settings)

    def listen(self, samples: Floats, rate: int) -> Evidence:
        """Take one utterance of float32 mono samples."""
        if len(samples) < _LEAST_SECONDS * rate:
            return Evidence(None, ["too short"])
        at_rate = {
            wanted: list(resampled([samples], rate, wanted))
            for wanted in {each.rate for each in self._front_ends.values()}
        }
        voicing = self._front_ends[str(_VOICING)]
        features = {str(_VOICING): voicing.extract(at_rate[voicing.rate])}
        if len(features[str(_VOICING)].values) * voicing.shift < _LEAST_VOICED_SECONDS:
            return Evidence(None, ["no voiced sound"])
        for name in self._front_ends.keys() - features.keys():
            features[name] = self._front_ends[name].extract(at_rate[self._front_ends[name].rate])
        notes = [f"lacks the band over {rate // 2} Hz"] * (rate / 2 < self._top_frequency)
        if not notes and self._top_frequency > _WIDE_BAND and is_telephone_band(samples, rate):
            notes.append("lacks the band over 4000 Hz")
        inputs = []
        for file, model in zip(self._parts.classifiers, self._models, strict=True):
            own = [self._vector(each, features[str(each.steps[0])], notes) for each in file.inputs]
            inputs.append(
                linear.join(own, model.widths)
                if isinstance(model, LinearModel)
                else mean_score(model(own[0]))
            )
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
            model.scaler.speaker_norm(each[at][None] for each in spoken)
            if isinstance(model, LinearModel) and model.speaker_norm
            else None
            for at, model in enumerate(self._models)
        ]

    def decide(
        self, evidence: Evidence, norms: Norms = (), priors: str | None = None
    ) -> Prediction:
        note = "; ".join(evidence.notes)
        if evidence.inputs is None:
            return Prediction(NO_SPEECH, {}, note)
        if self.needs_speakers and not norms:
            raise EmotkError("the model is speaker-normalised, so it needs enrolment audio.")
        streams = list(evidence.inputs)
        for at, model in enumerate(self._models):
            if isinstance(model, LinearModel):
                norm = norms[at] if norms else None
                scaled = model.scaler(streams[at][None], [""], {} if norm is None else {"": norm})
                streams[at] = linear.apply(model.weights, scaled)[0]
        fused = apply_fuser(self._parts.fuser, np.array([streams], np.float64), priors)[0]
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
