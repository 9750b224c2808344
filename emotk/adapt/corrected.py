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
from emotk.steps.classifiers import correction
from emotk.steps.classifiers.fuser import calm_arrays
from emotk.steps.classifiers.linear import Linear
from emotk.systems.assembly import Node
from emotk.systems.packing import Packed
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import Kind, ModelFile
from emotk.tables.training_set import Seen


@dataclass(frozen=True)
class Update:
    """What adaptation has learned. The correction gives log posteriors under `priors`."""

    classes: tuple[str, ...]
    priors: Floats
    correction: Correction
    slopes: Floats | None = None
    """Of `ScoredExamples.vectors`, shaped (dimensions, classes)."""
    calm: CalmSpeech | None = None


def without_array(node: Node, unwanted: str) -> Node:
    arrays = {name: each for name, each in node.file.arrays.items() if name != unwanted}
    return replace(node, file=replace(node.file, arrays=arrays))


def _fuser(update: Update, source: Lineage) -> ModelFile:
    """It changes no score, and holds the priors and what is known of calm speech."""
    count = len(update.classes)
    settings = FusionSettings(
        calm_class=update.classes[update.calm.calm_class] if update.calm else ""
    )
    lineage = source.then("fuse", settings.as_options())
    arrays = {"matrix": np.eye(count + 1, count), "priors": update.priors}
    arrays |= calm_arrays(update.calm) if update.calm else {}
    return ModelFile(Kind.FUSER, lineage, [source.then("score", {})], Seen(), arrays)


class ScoredExamples:
    """The old system's logits for the examples, and its classifiers' vectors end to end.

    `old_logits` are what the old system gives. `logits` are what it gives once it trusts audio like
    the examples, and are what the correction takes.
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
        self._nodes = nodes = [without_array(each, "least_fit") for each in system.graph.nodes]
        parts = {
            nodes[at].sources: x for at, x in zip(system.classifiers, self._parts, strict=True)
        }
        for at, operator in system.graph.operators.items():
            if isinstance(operator, Linear):  # those of an earlier adaptation too
                nodes[at] = replace(nodes[at], file=operator.widened(parts[nodes[at].sources]))
        self.logits = LinearSystem(Packed(nodes), system).logits(examples)

    def _vector_terms(
        self, slopes: Floats, constant: Floats, classes: tuple[str, ...]
    ) -> list[Node]:
        """A second classifier of each old one's vectors, which trusts them as the old one does."""
        ends, nodes = np.cumsum([each.shape[1] for each in self._parts])[:-1], []
        parts = zip(self.system.classifiers, np.split(slopes, ends), self._gains, strict=True)
        for at, own, gain in parts:
            weights = np.vstack([own * gain, constant / len(self._parts)]).astype(np.float32)
            old = self._nodes[at].file
            lineage = replace(old.lineage, classes=classes)
            file = replace(old, lineage=lineage, arrays={**old.arrays, "weights": weights})
            nodes.append(replace(self._nodes[at], file=file))
        return nodes

    def corrected(self, update: Update) -> list[Node]:
        nodes, old_output, change = list(self._nodes), len(self._nodes) - 1, update.correction
        if update.slopes is not None:
            # Most of the offsets go with the vectors, so that unusual audio is left at the priors.
            rest = np.log(update.priors) - np.log(self.system.default_priors) @ change.mixing
            nodes += self._vector_terms(update.slopes, change.offsets - rest, update.classes)
            change = replace(change, offsets=rest)
        sources = tuple(range(old_output, len(nodes)))
        lineage = Lineage(classes=update.classes).then(correction.KIND, {})
        inputs = [nodes[at].file.lineage.then("score", {}) for at in sources]
        arrays = {name: each.astype(float) for name, each in vars(change).items()}
        arrays["takes_probabilities"] = np.array([float(self.system.gives_probabilities)])
        learned = Seen({each.clip.fingerprint for each in self.examples if each.clip})
        nodes.append(Node(ModelFile(correction.KIND, lineage, inputs, learned, arrays), sources))
        return [*nodes, Node(_fuser(update, lineage), (len(nodes) - 1,))]
