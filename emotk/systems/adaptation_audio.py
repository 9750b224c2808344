"""Turning a corpus into the vectors that a system's linear classifiers take, for adaptation."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import xxhash

from emotk.corpora.labels import usual_name
from emotk.errors import EmotkError, counted, some
from emotk.steps.linear import KIND as LINEAR
from emotk.systems.analysis import Analyser, Audio, LabellingSettings
from emotk.systems.assembly import Node
from emotk.systems.graph import Row
from emotk.systems.labelling import MapAudio
from emotk.systems.system import Analysis, System
from emotk.tables.datadir import DataDir, Utterance
from emotk.tables.model_file import Kind

log = logging.getLogger(__name__)

MOST_LABELLED, MOST_UNLABELLED = 1000, 2000
"""Adaptation inverts matrices of this side."""


@dataclass(frozen=True)
class Example:
    vectors: Analysis
    speaker: str
    original: str
    label: str
    """Empty if there is none."""


class LinearSystem(System):
    """A classic or encoder system, whose analysis stops at its classifiers' inputs."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        last = nodes[-1]
        self.classifiers = last.sources if last.file.kind == Kind.FUSER else (len(nodes) - 1,)
        if last.file.lineage.is_ratings:
            raise EmotkError(
                f"{last.file.name} predicts ratings, and only classes can be adapted.\n"
                "Train again, with the new audio as a second --corpus."
            )
        if any(nodes[at].file.kind != LINEAR for at in self.classifiers):
            raise EmotkError(
                f"{last.file.name} is not a classic or encoder system, and cannot be adapted.\n"
                "Train one with --system classic or --system encoder."
            )
        super().__init__(nodes)
        self._inputs = {source for at in self.classifiers for source in nodes[at].sources}

    def advance(self, features: Row, wanted: Collection[int] = ()) -> Analysis:
        return super().advance(features, wanted or self._inputs)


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
    if len(utterances) > MOST_LABELLED:
        log.warning(
            "using %s of the labels; to learn from all, train with the recipe", f"{MOST_LABELLED:,}"
        )
        utterances = _evenly_by_class(utterances, labels)[:MOST_LABELLED]
    originals = data.columns.get("uniq", {})

    def analyse(utterance: Utterance, audio: Audio) -> Example:
        key, rate = utterance.key, audio.source_rate
        vectors = system.advance(system.extract(audio.blocks(rate), rate))
        return Example(vectors, utterance.speaker, originals.get(key, key), labels[key])

    return map_audio(analyse, sorted(utterances, key=lambda each: each.key)) if labels else iter(())


def _unlabelled(
    system: LinearSystem, utterances: Sequence[Utterance], map_audio: MapAudio
) -> Iterator[Example]:
    """As in predict, each talker's speech is found, and long recordings are cut at pauses."""
    analyser = Analyser(system, LabellingSettings())

    def analyse(utterance: Utterance, audio: Audio) -> list[Example]:
        found = (span.evidence.analysis for span in analyser.spans(utterance, audio))
        return [Example(each, utterance.speaker, utterance.key, "") for each in found if each]

    found = map_audio(analyse, _shuffled(utterances)) if utterances else ()
    return islice(chain.from_iterable(found), MOST_UNLABELLED)


def read_examples(system: LinearSystem, data: DataDir, map_audio: MapAudio) -> list[Example]:
    """Labels take the system's spelling of an emotion, such as `anger` for `Angry`."""
    if system.needs_speakers and (unknown := [u.key for u in data.utterances if not u.speaker]):
        raise EmotkError(
            f"the model is speaker-normalised, and the speaker of {some(unknown)} is not known.\n"
            "Give a table with a speaker column, or a data directory with an utt2spk."
        )
    spellings = {usual_name(each): each for each in system.classes}
    labels = {
        key: label if label in system.classes else spellings.get(usual_name(label), label)
        for key, label in data.columns.get("label", {}).items()
    }
    rest = [each for each in data.utterances if each.key not in labels]
    examples = [*_labelled(system, data, labels, map_audio), *_unlabelled(system, rest, map_audio)]
    heard = [each for each in examples if any(e.values.size for e in each.vectors.values())]
    if silent := len(examples) - len(heard):
        log.warning("left out %s with no sound", counted(silent, "utterance"))
    return heard
