"""Turning a corpus into what adaptation learns from: each clip's vectors and old scores."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import cast

import numpy as np
import xxhash

from emotk.arrays import Floats
from emotk.audio.clips import Clip
from emotk.corpora.labels import usual_name
from emotk.data.directory import DataDir, Utterance
from emotk.errors import EmotkError, counted, some
from emotk.models.correction import as_logits
from emotk.predict.analysis import Analyser, LabellingSettings
from emotk.predict.labelling import MapAudio
from emotk.splits.survey import ClipInfo, describe_clip
from emotk.steps.classifiers.correction import Corrector
from emotk.steps.classifiers.fuser import Fuser
from emotk.steps.classifiers.linear import Linear
from emotk.steps.step import step_class
from emotk.systems.graph import Outputs
from emotk.systems.packing import Packed
from emotk.systems.system import System
from emotk.tables.node import in_order

log = logging.getLogger(__name__)

MOST_LABELLED, MOST_UNLABELLED = 1000, 2000
"""Adaptation inverts matrices of this side."""
_CALM_NAMES = ("neutral", "calm")


@dataclass(frozen=True)
class Example:
    utterance: Utterance
    vectors: Outputs
    label: str = ""
    clip: ClipInfo | None = None
    """Only a labelled example has one."""


class LinearSystem(System):
    """A classic or encoder system, whose analysis stops at its classifiers' inputs."""

    def __init__(self, packed: Packed, like: System | None = None) -> None:
        """`like` has the same front ends, which saves loading an encoder again."""
        self.packed, output = packed, packed.output
        if output.lineage.is_ratings:
            raise EmotkError(
                f"{output.name} predicts ratings, and only classes can be adapted.\n"
                "Train again, with the new audio as a second --corpus."
            )
        kinds = {step_class(e) for e in in_order(output) if e.lineage.classes and e.inputs}
        if Linear not in kinds or not kinds <= {Linear, Corrector, Fuser}:
            raise EmotkError(
                f"{output.name} is not a classic or encoder system, and cannot be adapted.\n"
                "Train one with --system classic or --system encoder."
            )
        super().__init__(output, like.graph.front_ends if like else ())
        # An earlier adaptation has added further classifiers of the same vectors.
        by_sources: dict[tuple[int, ...], int] = {}
        for at, step in self.graph.steps.items():
            if isinstance(step, Linear):
                by_sources.setdefault(tuple(self.graph.sources[at]), at)
        self.classifiers, self.analysed_nodes = list(by_sources.values()), set(chain(*by_sources))

    def logits(self, examples: Sequence[Example]) -> Floats:
        """The system's own scores, under its default priors."""
        rows = (
            {
                at: replace(entry, key=str(number), speaker=each.utterance.speaker)
                for at, entry in each.vectors.items()
            }
            for number, each in enumerate(examples)
        )
        scores = np.array([each.values for each in self.graph.finish(rows)])
        return as_logits(scores, self.gives_probabilities)

    @property
    def default_priors(self) -> Floats:
        return np.array(self.priors() or [1 / len(self.classes)] * len(self.classes))

    @property
    def calm_class(self) -> int | None:
        if self.calm:
            return self.calm.calm_class
        names = [usual_name(each) for each in self.classes]
        return next((names.index(each) for each in _CALM_NAMES if each in names), None)

    def scaled_vectors(self, at: int, examples: Sequence[Example]) -> Floats:
        """What the classifier at node `at` multiplies by its weights."""
        classifier = cast(Linear, self.graph.steps[at])
        inputs = [[each.vectors[s] for s in self.graph.sources[at]] for each in examples]
        if not classifier.needs_speakers:
            return classifier.scaler(classifier.joined(inputs))
        speakers, by_speaker = [each.utterance.speaker for each in examples], defaultdict(list)
        for speaker, own in zip(speakers, inputs, strict=True):
            by_speaker[speaker].append(own)
        norms = {speaker: classifier.enrol(own) for speaker, own in by_speaker.items()}
        return classifier.scaler(classifier.joined(inputs), [norms[each] for each in speakers])


def _shuffled(utterances: Sequence[Utterance]) -> list[Utterance]:
    return sorted(utterances, key=lambda u: xxhash.xxh3_64_intdigest(ascii(u.key).encode()))


def _evenly_by_class(utterances: Sequence[Utterance], labels: Mapping[str, str]) -> list[Utterance]:
    """Each class in turn, so that a cut at any point spares the rare ones."""
    counts: Counter[str] = Counter()

    def rank(utterance: Utterance) -> int:
        counts[labels[utterance.key]] += 1
        return counts[labels[utterance.key]]

    return sorted(_shuffled(utterances), key=rank)


def _labelled(
    system: LinearSystem, data: DataDir, labels: Mapping[str, str], map_audio: MapAudio
) -> Iterator[Example]:
    """As in training, a label is of its whole utterance."""
    utterances = [each for each in data.utterances if each.key in labels]
    if rest := len(data.utterances) - len(utterances):
        log.info("left out %s with no label", counted(rest, "utterance"))
    if len(utterances) > MOST_LABELLED:
        log.warning(
            "using %s of the labels; to learn from all, train with the recipe", f"{MOST_LABELLED:,}"
        )
        utterances = _evenly_by_class(utterances, labels)[:MOST_LABELLED]

    def analyse(utterance: Utterance, audio: Clip) -> Example:
        audio.keep_samples()
        return Example(
            utterance, system.analyse(audio), labels[utterance.key], describe_clip(audio)
        )

    return map_audio(analyse, sorted(utterances, key=lambda each: each.key))


def _unlabelled(
    system: LinearSystem, utterances: Sequence[Utterance], map_audio: MapAudio
) -> Iterator[Example]:
    """As in predict, each talker's speech is found, and long recordings are cut at pauses."""
    analyser = Analyser(system, LabellingSettings())

    def analyse(utterance: Utterance, audio: Clip) -> list[Example]:
        found = (row.analysed for row in analyser.rows(audio, utterance.is_turn))
        return [Example(utterance, each) for each in found if each]

    return islice(chain.from_iterable(map_audio(analyse, _shuffled(utterances))), MOST_UNLABELLED)


def read_examples(system: LinearSystem, data: DataDir, map_audio: MapAudio) -> list[Example]:
    """The labelled utterances if there are any, and otherwise the segments of all the speech."""
    if system.needs_speakers and (unknown := [u.key for u in data.utterances if not u.speaker]):
        raise EmotkError(
            f"the model is speaker-normalised, and the speaker of {some(unknown)} is not known.\n"
            "Give a table with a speaker column, or a data directory with an utt2spk."
        )
    if labels := data.columns.get("label"):
        examples = list(_labelled(system, data, labels, map_audio))
    else:
        examples = list(_unlabelled(system, data.utterances, map_audio))
    heard = [each for each in examples if any(e.values.size for e in each.vectors.values())]
    if silent := len(examples) - len(heard):
        log.warning("left out %s with no sound", counted(silent, "utterance"))
    return heard
