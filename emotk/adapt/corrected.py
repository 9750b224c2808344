"""The graph of an adapted system: the old one's steps, and then a correction of its scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emotk.adapt.examples import Example, LinearSystem
from emotk.arrays import Floats
from emotk.errors import EmotkError
from emotk.models.calm import CalmSpeech
from emotk.models.correction import Correction
from emotk.models.fusion import FusionSettings
from emotk.steps.classifiers.correction import Corrector
from emotk.steps.classifiers.fuser import Fuser, calm_arrays
from emotk.steps.classifiers.linear import Linear
from emotk.systems.packing import Packed
from emotk.tables.lineage import Lineage
from emotk.tables.node import Node, rebuilt
from emotk.tables.training_set import TrainingSet


@dataclass(frozen=True)
class Update:
    """What adaptation has learned. The correction gives log posteriors under `priors`."""

    classes: tuple[str, ...]
    priors: Floats
    correction: Correction
    slopes: Floats | None = None
    """Of `ScoredExamples.vectors`, shaped (dimensions, classes)."""
    calm: CalmSpeech | None = None


def _fuser(update: Update, source: Node) -> Node:
    """It changes no score, and holds the priors and what is known of calm speech."""
    count = len(update.classes)
    settings = FusionSettings(
        calm_class=update.classes[update.calm.calm_class] if update.calm else ""
    )
    lineage = source.lineage.then(Fuser.command, settings.as_options())
    arrays = {"matrix": np.eye(count + 1, count), "priors": update.priors}
    arrays |= calm_arrays(update.calm) if update.calm else {}
    return Node(Fuser.kind, lineage, [source], arrays=arrays)


class ScoredExamples:
    """The old system's logits for the examples, and its classifiers' vectors end to end.

    `old_logits` are what the old system gives. `logits` are what it gives once it takes audio like
    the examples for usual, and are what the correction takes.
    Each classifier's part of the vectors has the same variance, and all together have 1.
    """

    def __init__(self, system: LinearSystem, examples: Sequence[Example]) -> None:
        self.system, self.examples, self.old_logits = system, examples, system.logits(examples)
        self._parts = [system.scaled_vectors(at, examples) for at in system.classifiers]
        variances = np.array([each.var(axis=0).sum() for each in self._parts])
        if variances.sum() < 1e-8:
            raise EmotkError("all of the audio sounds the same. Give more varied audio.")
        self._gains = ((variances + 1e-8) * len(variances)) ** -0.5
        self.vectors = np.hstack([x * g for x, g in zip(self._parts, self._gains, strict=True)])
        parts = zip(system.classifiers, self._parts, strict=True)
        by_inputs = {tuple(system.graph.nodes[at].inputs): part for at, part in parts}

        def widened(node: Node) -> Node:
            """Classifiers that an earlier adaptation added are widened too."""
            part = by_inputs.get(tuple(node.inputs)) if node.kind == Linear.kind else None
            return node if part is None else Linear(node).widened(part)

        self._widened = LinearSystem(Packed(rebuilt(system.output, widened)), system)
        self.logits = self._widened.logits(examples)

    def _vector_terms(
        self, slopes: Floats, constant: Floats, classes: tuple[str, ...]
    ) -> list[Node]:
        """A second classifier of each old one's vectors. Unusual audio shrinks its scores too."""
        ends, nodes = np.cumsum([each.shape[1] for each in self._parts])[:-1], []
        parts = zip(self.system.classifiers, np.split(slopes, ends), self._gains, strict=True)
        for at, own, gain in parts:
            weights = np.vstack([own * gain, constant / len(self._parts)]).astype(np.float32)
            old = self._widened.graph.nodes[at]
            lineage = replace(old.lineage, classes=classes)
            nodes.append(replace(old, lineage=lineage, arrays={**old.arrays, "weights": weights}))
        return nodes

    def corrected(self, update: Update) -> Node:
        """The output of the adapted system."""
        inputs, change = [self._widened.output], update.correction
        if update.slopes is not None:
            # Most of the offsets go with the vectors, so that unusual audio is left at the priors.
            rest = np.log(update.priors) - np.log(self.system.default_priors) @ change.mixing
            inputs += self._vector_terms(update.slopes, change.offsets - rest, update.classes)
            change = replace(change, offsets=rest)
        lineage = Lineage(classes=update.classes).then(
            Corrector.command, {}, [self.system.output.lineage], is_learned=True
        )
        arrays = {name: each.astype(float) for name, each in vars(change).items()}
        arrays["takes_probabilities"] = np.array([float(self.system.gives_probabilities)])
        labelled = {each.clip.fingerprint for each in self.examples if each.clip}
        training = TrainingSet(labelled, set(), {""})
        return _fuser(update, Node(Corrector.kind, lineage, inputs, training, arrays))
