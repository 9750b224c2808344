"""Adapting a classic or encoder system to new audio, with or without labels.

Such a system's logits are linear in its classifiers' scaled vectors. So it is flattened to one
matrix of weights, which is adapted and written back into the same steps.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.errors import EmotkError, counted, some
from emotk.models import fusion, linear
from emotk.models.fusion import FusionSettings
from emotk.models.held_out import balanced_weights, inner_folds
from emotk.models.self_training import estimate_shares, self_train
from emotk.models.transfer import transfer
from emotk.steps.linear import Linear
from emotk.systems.adaptation_audio import Example, LinearSystem
from emotk.systems.assembly import Node
from emotk.systems.packing import Packed
from emotk.tables.lineage import Lineage
from emotk.tables.model_file import Kind, ModelFile
from emotk.tables.seen import Seen

LEAST_LABELLED, LEAST_UNLABELLED = 8, 20


@dataclass(frozen=True)
class HeldOut:
    """The labelled utterances' classes and decisions. -1 is a class that the new system lacks."""

    truth: Integers
    before: Integers
    after: Integers
    protocol: str

    def average_recall(self, decisions: Integers) -> float:
        return float(balanced_weights(self.truth) @ (decisions == self.truth))


@dataclass(frozen=True)
class Adapted:
    system: Packed
    unlabelled: int
    shares: Mapping[str, float]
    """Of the old classes in the unlabelled speech; empty if there was too little to use."""
    held_out: HeldOut | None


def _scaled(classifier: Linear, sources: Sequence[int], examples: Sequence[Example]) -> Floats:
    inputs = [[each.vectors[at] for at in sources] for each in examples]
    if not classifier.needs_speakers:
        return classifier.scaler(classifier.joined(inputs))
    by_speaker = defaultdict(list)
    for example, own in zip(examples, inputs, strict=True):
        by_speaker[example.speaker].append(own)
    norms = {speaker: classifier.enrol(own) for speaker, own in by_speaker.items()}
    return classifier.scaler(classifier.joined(inputs), [norms[e.speaker] for e in examples])


class _FlatSystem:
    """The logits are `linear.apply(weights, vectors)`, with each classifier's mean trust in it.

    Each classifier's part of the vectors is stretched, so that its share of their variance is its
    share of the logits' spread. Adaptation then leans on the streams that fusion leaned on.
    """

    def __init__(self, system: LinearSystem, examples: Sequence[Example]) -> None:
        self._nodes, self._classifiers = system.graph.nodes, system.classifiers
        last, count = self._nodes[-1].file, len(system.classes)
        self._fuser = last if last.kind == Kind.FUSER else None
        matrix = last.arrays["matrix"] if self._fuser else np.eye(count + 1, count)
        self._parts, self._novelties, slopes, constant = [], [], [], matrix[-1]
        self.old_logits = np.tile(constant, (len(examples), 1))
        for at, gains in zip(self._classifiers, matrix[:-1].reshape(-1, count, count), strict=True):
            classifier = cast(Linear, system.graph.operators[at])
            own = (classifier.weights - classifier.weights.mean(axis=1, keepdims=True)) @ gains
            part, novelty = (
                _scaled(classifier, self._nodes[at].sources, examples),
                classifier.novelty,
            )
            trust = novelty.trust(part) if novelty else np.ones(len(part))
            self.old_logits += trust[:, None] * linear.apply(own, part)
            self._parts.append(part)
            self._novelties.append(vars(novelty.widened(part)) if novelty else {})
            slopes.append(trust.mean() * own[:-1])
            constant = constant + trust.mean() * own[-1]
        spreads = np.array(
            [(x @ w).std(axis=0).mean() for x, w in zip(self._parts, slopes, strict=True)]
        )
        variances = np.array([each.var(axis=0).sum() for each in self._parts])
        if variances.sum() < 1e-8 or not spreads.any():
            raise EmotkError("all of the audio sounds the same. Give more varied audio.")
        stretches = np.sqrt((spreads / spreads.sum() + 1e-6) / (variances + 1e-12))
        self._stretch = np.repeat(stretches, list(map(len, slopes))).astype(np.float32)
        self.vectors = np.hstack(self._parts) * self._stretch
        self.weights = np.vstack([np.vstack(slopes) / self._stretch[:, None], constant])

    def rebuilt(self, weights: Floats, classes: tuple[str, ...], is_calibrated: bool) -> list[Node]:
        """The classifiers' scores add up to the logits."""
        nodes = [_without_old_limits(each) for each in self._nodes[: self._classifiers[-1] + 1]]
        ends = np.cumsum([each.shape[1] for each in self._parts])[:-1]
        slopes = np.split(weights[:-1] * self._stretch[:, None], ends)
        for at, own, novelty in zip(self._classifiers, slopes, self._novelties, strict=True):
            file = nodes[at].file
            own_weights = np.vstack([own, weights[-1] / len(slopes)]).astype(np.float32)
            arrays = {**file.arrays, **novelty, "weights": own_weights}
            file = replace(file, lineage=replace(file.lineage, classes=classes), arrays=arrays)
            nodes[at] = replace(nodes[at], file=file)
        if is_calibrated:
            return [*nodes, _summing_fuser(nodes, self._classifiers, "logistic")]
        if self._fuser:
            method = self._fuser.settings(FusionSettings).method
            return [*nodes, _summing_fuser(nodes, self._classifiers, method)]
        return nodes


def _without_old_limits(node: Node) -> Node:
    """The new audio must no longer be called unlike the training audio."""
    arrays = {name: each for name, each in node.file.arrays.items() if name != "least_fit"}
    return replace(node, file=replace(node.file, arrays=arrays))


def _summing_fuser(nodes: Sequence[Node], sources: tuple[int, ...], method: str) -> Node:
    settings = FusionSettings(method=method)
    inputs = [nodes[at].file.lineage.then("score", {}) for at in sources]
    classes = inputs[0].classes
    priors = np.full(len(classes), 1 / len(classes))
    matrix = np.vstack([*[np.eye(len(classes))] * len(sources), priors])
    lineage = Lineage(classes=classes).then("adapt-model", {}).then("fuse", settings.as_options())
    arrays = {"matrix": matrix, "priors": priors}
    return Node(ModelFile(Kind.FUSER, lineage, inputs, Seen(), arrays), sources)


def _learn_labels(
    weights: Floats,
    vectors: Floats,
    examples: Sequence[Example],
    old_classes: tuple[str, ...],
    old_decisions: Integers,
) -> tuple[Floats, tuple[str, ...], HeldOut]:
    """Labels that name only the old classes keep them all. Any other label starts a new set."""
    labels, speakers = [e.label for e in examples], [e.speaker for e in examples]
    classes = old_classes if set(labels) <= set(old_classes) else tuple(sorted(set(labels)))
    truth = np.array([classes.index(each) for each in labels])
    same = np.equal.outer(old_classes, classes).astype(float)
    folds = inner_folds(speakers, labels, [each.original for each in examples])
    found = transfer(weights, vectors, truth, folds, same)
    temperature = fusion.fit(found.held_out[:, None], truth, FusionSettings(intercept=False))[0, 0]

    places = set(zip(speakers, folds, strict=True))
    is_independent = all(speakers) and len(places) == len(set(speakers))
    protocol = "speaker-independent folds" if is_independent else "folds that may share speakers"
    before = np.where(same.any(axis=1), same.argmax(axis=1), -1)[old_decisions]
    held_out = HeldOut(truth, before, found.held_out.argmax(axis=1), protocol)
    return found.weights * temperature, classes, held_out


def _require_enough(labelled: Sequence[Example], unlabelled: int) -> None:
    classes = {each.label for each in labelled}
    count = len({each.original for each in labelled})
    if labelled and (count < LEAST_LABELLED or len(classes) < 2):
        raise EmotkError(
            f"the corpus has {counted(count, 'labelled utterance')}, of {some(classes)}. "
            f"Give at least {LEAST_LABELLED} of two or more classes, or none."
        )
    if not labelled and unlabelled < LEAST_UNLABELLED:
        raise EmotkError(
            f"the corpus has {counted(unlabelled, 'segment')} of speech and no labels. "
            f"Give at least {LEAST_UNLABELLED} segments, or {LEAST_LABELLED} labelled utterances."
        )


def adapt(system: LinearSystem, examples: Sequence[Example]) -> Adapted:
    """Learn from the unlabelled speech first, and then from the labels."""
    is_labelled = np.array([bool(each.label) for each in examples], bool)
    labelled, unlabelled = [each for each in examples if each.label], int((~is_labelled).sum())
    _require_enough(labelled, unlabelled)
    flat = _FlatSystem(system, examples)
    weights, classes, shares = flat.weights, system.classes, {}
    if unlabelled >= LEAST_UNLABELLED:
        estimate = estimate_shares(linear.apply(weights, flat.vectors[~is_labelled]))
        weights = self_train(weights, flat.vectors[~is_labelled], estimate)
        shares = dict(zip(classes, estimate.tolist(), strict=True))
    if not labelled:
        return Adapted(Packed(flat.rebuilt(weights, classes, False)), unlabelled, shares, None)
    weights, classes, held_out = _learn_labels(
        weights,
        flat.vectors[is_labelled],
        labelled,
        classes,
        flat.old_logits[is_labelled].argmax(1),
    )
    result = {
        "protocol": held_out.protocol,
        "count": len(labelled),
        "uar": held_out.average_recall(held_out.after),
    }
    packed = Packed(flat.rebuilt(weights, classes, True), result)
    return Adapted(packed, unlabelled, shares, held_out)
