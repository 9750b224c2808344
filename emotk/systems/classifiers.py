"""The classifiers of a packed system, each from features to the scores that the fuser takes."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from emotk.arrays import Floats
from emotk.features.front_end import Features
from emotk.features.pooling import PoolSettings, statistics
from emotk.models import linear
from emotk.models.adaptation import AdaptedScorer, SupervectorSettings, mean_score, supervector
from emotk.models.gmm import accumulate
from emotk.models.scoring import ScoreSettings
from emotk.systems.packing import Packed
from emotk.tables import gmm_file, hdf5
from emotk.tables.lineage import Lineage, Step
from emotk.tables.model_file import Kind, ModelFile
from emotk.tables.vectors import LinearModel

Notes = list[str]


def _pooler(step: Step, system: Packed) -> Callable[[Features, Notes], Floats]:
    if step.command != "pool-feats":
        return lambda features, _: features.values
    if "ubm" not in step.settings:
        pooling = PoolSettings.from_options(step.settings)
        return lambda features, _: statistics(features.values, features.frames, pooling)
    name = str(step.settings["ubm"])
    ubm = gmm_file.ubm_of(system.parts.ubms[name])
    adapting = SupervectorSettings.from_options(
        {k: v for k, v in step.settings.items() if k != "ubm"}
    )

    def pool(features: Features, notes: Notes) -> Floats:
        gathered = accumulate(ubm, features.values)
        if gathered.log_likelihood < gathered.frames * system.least_fits[name]:
            notes.append("unlike the training audio")
        return supervector(ubm, gathered, adapting)

    return pool


class Linear:
    """Its evidence is a vector, which can be scored only once its speaker's norm is known."""

    def __init__(self, file: ModelFile, system: Packed) -> None:
        self._name, self._model = file.name, LinearModel.of(file)
        self._poolers = [_pooler(each.steps[-1], system) for each in file.inputs]
        self.needs_speakers = self._model.speaker_norm

    def evidence(self, inputs: Sequence[Features], notes: Notes) -> Floats:
        vectors = [pool(each, notes) for pool, each in zip(self._poolers, inputs, strict=True)]
        if any(
            v.shape not in ((0,), (n,)) for v, n in zip(vectors, self._model.widths, strict=True)
        ):
            raise hdf5.damaged(self._name)
        return linear.join(vectors, self._model.widths)

    def norm_of(self, evidence: Iterable[Floats]) -> Floats | None:
        rows = (each[None] for each in evidence)
        return self._model.scaler.speaker_norm(rows) if self.needs_speakers else None

    def scores(self, evidence: Floats, norm: Floats | None) -> Floats:
        norms: Mapping[str, Floats] = {} if norm is None else {"": norm}
        scaled = self._model.scaler(evidence[None], [""], norms)
        return linear.evidence(self._model.weights, scaled).ravel()


class Adapted:
    """Its evidence is already its scores."""

    needs_speakers = False

    def __init__(self, file: ModelFile, scored: Lineage) -> None:
        top = ScoreSettings.from_options(scored.steps[-1].settings).top_gauss if scored.steps else 0
        self._scorer = AdaptedScorer(*gmm_file.adapted_of(file), top)

    def evidence(self, inputs: Sequence[Features], notes: Notes) -> Floats:
        return mean_score(self._scorer(inputs[0].values))

    def norm_of(self, evidence: Iterable[Floats]) -> None:
        return None

    def scores(self, evidence: Floats, norm: Floats | None) -> Floats:
        return evidence


def classifiers_of(system: Packed) -> list[Linear | Adapted]:
    pairs = zip(system.parts.classifiers, system.parts.fuser.inputs, strict=True)
    return [
        Linear(file, system) if file.kind == Kind.LINEAR else Adapted(file, scored)
        for file, scored in pairs
    ]
