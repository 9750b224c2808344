"""adapt-model: from a model and a corpus to a new model, or to the reason why none is written."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from emotk.adapt.adapted_clips import AdaptedClips
from emotk.adapt.corrected import ScoredExamples
from emotk.adapt.examples import Example, LinearSystem, read_examples
from emotk.adapt.labelled import learn_labels
from emotk.adapt.labels import classes_after, read_corpus
from emotk.adapt.report import Adaptation
from emotk.adapt.unlabelled import LEAST_SEGMENTS, learn_shares
from emotk.audio.reading import map_clips
from emotk.corpora.common import ImportOptions
from emotk.data.directory import DataDir
from emotk.errors import EmotkError, counted, some
from emotk.files import StrPath
from emotk.models.held_out import connected_components
from emotk.models.priors import parse_priors
from emotk.splits.leaks import SharedAudio
from emotk.splits.survey import ClipInfo
from emotk.steps.classifiers.correction import Corrector
from emotk.steps.classifiers.linear import ADAPTED_RESIDUAL, Linear
from emotk.systems.packing import Packed, pack, read_system, training_fingerprints
from emotk.tables.model_file import write_model
from emotk.tables.node import Node, in_order, rebuilt

log = logging.getLogger(__name__)

LEAST_LABELLED = 8
_GROWN_SHARE = 0.9
"""A table with this much of what a model was adapted on is a later state of the same table."""


def _clips(examples: Sequence[Example]) -> list[ClipInfo]:
    return [cast(ClipInfo, each.clip) for each in examples]


def _families(examples: Sequence[Example], originals: Mapping[str, str]) -> list[str]:
    """A name for each example, which it shares with all that hold some of the same audio."""
    keys = [each.utterance.key for each in examples]
    shared = SharedAudio(
        DataDir([each.utterance for each in examples]),
        dict(zip(keys, _clips(examples), strict=True)),
    )
    links = [(own[0], key) for own in shared.copies() for key in own]
    return connected_components(keys, [*links, *shared.partial_copies(), *originals.items()])


def _as_trained(node: Node) -> Node:
    if ADAPTED_RESIDUAL not in node.arrays:
        return node
    return replace(node, arrays={k: v for k, v in node.arrays.items() if k != ADAPTED_RESIDUAL})


def _starting_point(old: Packed, examples: Sequence[Example]) -> tuple[Packed, list[Example]]:
    """A model, and the examples that it has not been adapted on. Only those can test it."""
    name, adapted_on = old.output.name, AdaptedClips.of(old)
    matches = adapted_on.matches(_clips(examples))
    if matches and len({at for at, _ in matches}) >= _GROWN_SHARE * len(adapted_on.hashes):
        log.info("%s has learned from these clips, so starting again from its original", name)
        original = in_order(old.output)[adapted_on.unadapted_nodes - 1]
        if all(node.kind != Corrector.kind for node in in_order(original)):
            original = rebuilt(original, _as_trained)
        return Packed(original), list(examples)
    known = {at for _, at in matches}
    if len(examples) - len(known) < LEAST_LABELLED <= len(examples):
        raise EmotkError(
            f"{name} has already learned from {len(known):,} of these {len(examples):,} clips.\n"
            "Join all the tables that it was adapted on, or adapt the model that it came from."
        )
    if adapted_on.hashes:
        log.warning(
            "the new model may forget what %s learned from %s, which are not tested here. To keep "
            "that, join those rows to this table.",
            *(name, counted(len(adapted_on.hashes), "other clip")),
        )
    if known:
        log.warning("left out %s that %s has learned from", counted(len(known), "clip"), name)
    return old, [each for at, each in enumerate(examples) if at not in known]


def _doubtful_protocol(old: Packed, examples: Sequence[Example], adapted_on: AdaptedClips) -> str:
    """No fold can hold out what the old model was trained on. Empty if there is no such doubt."""
    trained_on = training_fingerprints(old.output) - set(adapted_on.fingerprints)
    if count := sum(each.fingerprint in trained_on for each in _clips(examples)):
        return f"clips of which {count:,} were in the old model's training"
    is_recorded = all(e.training.speakers for e in in_order(old.output) if e.kind == Linear.kind)
    return "" if is_recorded else "clips that the old model may have learned from"


def _with_labels(
    old: LinearSystem,
    examples: Sequence[Example],
    priors: str | None,
    originals: Mapping[str, str],
    are_classes_named: bool,
) -> tuple[Packed, Adaptation]:
    start, examples = _starting_point(old.packed, examples)
    families, labels = _families(examples, originals), [each.label for each in examples]
    if len(set(families)) < LEAST_LABELLED or len(set(labels)) < 2:
        raise EmotkError(
            f"the corpus has {counted(len(set(families)), 'different labelled clip')}, of "
            f"{some(set(labels))}.\n"
            f"Give at least {LEAST_LABELLED} of two or more classes, or remove the labels."
        )
    system = LinearSystem(start, old)
    classes = classes_after(
        labels, system.classes, are_classes_named or {*labels} <= {*old.classes}
    )
    stated = parse_priors(priors, classes) if priors else None
    scored = ScoredExamples(system, examples)
    update, report = learn_labels(scored, families, classes, stated, bool(start.adaptation))
    if protocol := _doubtful_protocol(start, examples, AdaptedClips.of(old.packed)):
        report = replace(report, protocol=protocol)
        log.warning("the recalls may be too high, since they are of %s", protocol)
    recall = report.average_recalls[1]
    tested = "" if len(report.after) == len(classes) else f", of {some(report.after, 20)} alone"
    result = {"protocol": report.protocol + tested, "count": len(examples), "uar": recall}
    adapted_on = AdaptedClips.of(start)
    adapted_on = adapted_on.with_clips(_clips(examples))
    return Packed(scored.corrected(update), result, adapted_on.to_arrays()), report


def _without_labels(
    old: LinearSystem, examples: Sequence[Example], priors: str | None
) -> tuple[Packed, Adaptation]:
    if len(examples) < LEAST_SEGMENTS:
        raise EmotkError(
            f"the corpus has {counted(len(examples), 'segment')} of speech and no labels. "
            f"Give at least {LEAST_SEGMENTS} segments, or {LEAST_LABELLED} labelled utterances."
        )
    scored = ScoredExamples(old, examples)
    stated = parse_priors(priors, old.classes) if priors else None
    update, report = learn_shares(scored, stated)
    return replace(old.packed, output=scored.corrected(update), result={}), report


def adapt(
    old: LinearSystem,
    examples: Sequence[Example],
    priors: str | None = None,
    originals: Mapping[str, str] | None = None,
    are_classes_named: bool = False,
) -> tuple[Packed, Adaptation]:
    """All of the examples have labels, or none has. `originals` is Kaldi's utt2uniq."""
    if any(each.label for each in examples):
        return _with_labels(old, examples, priors, originals or {}, are_classes_named)
    return _without_labels(old, examples, priors)


def adapt_file(
    model: str,
    corpus: StrPath,
    out: str,
    options: ImportOptions,
    *,
    priors: str | None,
    skip_bad: bool,
    threads: int,
) -> Adaptation:
    system = LinearSystem(read_system(model))
    data = read_corpus(corpus, options, system.classes)
    # What can be refused without the audio is refused first.
    labels = list(data.columns["label"].values())
    classes = classes_after(labels, system.classes, bool(options.labels))
    if priors:
        parse_priors(priors, classes)
    if lost := set(system.classes) - set(classes):
        log.warning("the new model has the classes of your labels, and not %s", some(lost, 20))
    map_audio = partial(
        map_clips,
        channel=options.channel,
        skip_bad=skip_bad,
        threads=threads,
        forks=system.graph.forks,
    )
    examples = read_examples(system, data, map_audio)
    new, report = adapt(system, examples, priors, data.columns.get("uniq"), bool(options.labels))
    if system.calm and not LinearSystem(new, system).calm:
        log.warning("the new model does not know calm speech, so has no baselines and flags no one")
    write_model(out, pack(new))
    return report
