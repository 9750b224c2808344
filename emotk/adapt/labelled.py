"""Adapting with labels, and testing the result on clips that it has not learned from."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from emotk.adapt.corrected import ScoredExamples, Update
from emotk.adapt.examples import Example, LinearSystem
from emotk.adapt.report import Adaptation
from emotk.arrays import Booleans, Floats, Integers
from emotk.errors import EmotkError, counted, some
from emotk.models import fusion
from emotk.models.calm import CalmSpeech, reweighted
from emotk.models.correction import Correction, with_kept_classes
from emotk.models.fusion import FusionSettings
from emotk.models.held_out import balanced_weights, inner_folds
from emotk.models.priors import mostly_one_class
from emotk.models.self_training import false_alarm_offsets
from emotk.models.transfer import transfer

log = logging.getLogger(__name__)

LEAST_OF_A_CLASS = 3
"""A class with fewer distinct clips keeps the old model's probability."""
_PRIOR_LABELS = 50
"""The old priors count as this many labels, since users often pick what they label."""
_KEPT_FALSE_ALARMS = 0.05
_LEAST_CALM_CLIPS = 8
_NEW_CLASS_CUTOFF = 0.5
_LEAST_DEVIATIONS_OVER_CHANCE = 2.0
_ERRORS_ONLY_ACCURACY = 0.1
_NOTABLE_FALL = 0.15


def _talker_of(example: Example) -> str:
    """Where the speaker is not known, one side of one recording is at least kept together."""
    utterance = example.utterance
    return utterance.speaker or f"{utterance.audio} {utterance.channel}"


def _are_speaker_independent(examples: Sequence[Example], folds: Integers) -> bool:
    """A name for every clip is more likely a file's than a person's."""
    speakers = [each.utterance.speaker for each in examples]
    count = len(set(speakers))
    return all(speakers) and len(set(zip(speakers, folds, strict=True))) == count < len(speakers)


def _old_priors(system: LinearSystem, classes: tuple[str, ...]) -> Floats:
    """In a new set of classes, only the calm class keeps its share."""
    priors, calm = system.default_priors, system.calm_class
    if classes == system.classes:
        return priors
    if calm is None or system.classes[calm] not in classes or priors[calm] <= 0.5:
        return np.full(len(classes), 1 / len(classes))
    return mostly_one_class(len(classes), classes.index(system.classes[calm]), float(priors[calm]))


def _blended_priors(old: Floats, counts: Integers, is_learned: Booleans) -> Floats:
    """The learned classes share their old total between the old priors and the labels' shares."""
    total = old[is_learned].sum()
    blend = (counts + _PRIOR_LABELS * old / total) * is_learned
    return np.where(is_learned, total * blend / blend.sum(), old)


def _kept_offsets(
    logits: Floats, truth: Integers, calm: int | None, is_learned: Booleans
) -> Floats:
    """An emotion with no labels is lowered only as far as keeps it off the clips labelled calm."""
    count = logits.shape[1]
    if is_learned.all() or calm is None or (truth == calm).sum() < LEAST_OF_A_CLASS:
        return np.zeros(count)
    # In the new model, the calm class may take all that the learned classes had.
    calm_logits = logits[truth == calm]
    calm_logits[:, calm] = np.logaddexp.reduce(calm_logits[:, is_learned], axis=1)
    return false_alarm_offsets(calm_logits, calm, np.full(count, _KEPT_FALSE_ALARMS)) * ~is_learned


def _are_errors_alone(logits: Floats, truth: Integers, is_learned: Booleans, recall: float) -> bool:
    """An offset can make every answer wrong too. But it keeps their order, and is soon mended."""
    among_labelled = np.where(is_learned, logits - logits.mean(axis=0), -np.inf).argmax(axis=1)
    is_reversed = balanced_weights(truth) @ (among_labelled == truth) < 1 / is_learned.sum()
    is_all_wrong = np.mean(logits.argmax(axis=1) == truth) < _ERRORS_ONLY_ACCURACY
    return bool(is_all_wrong and (is_reversed or recall < 1 / len(is_learned)))


def _is_above_chance(decisions: Integers, truth: Integers, families: NDArray[np.str_]) -> bool:
    """Compare the average recall with its distribution under shuffled labels. Copies count once."""
    firsts = np.unique(families, return_index=True)[1]
    decisions, truth = decisions[firsts], truth[firsts]
    weights, random = balanced_weights(truth), np.random.default_rng(0)
    shuffled = [weights @ (random.permutation(decisions) == truth) for _ in range(200)]
    least = np.mean(shuffled) + _LEAST_DEVIATIONS_OVER_CHANCE * np.std(shuffled) + 1e-9
    return bool(weights @ (decisions == truth) > least)


def _calm_speech(
    system: LinearSystem, update: Update, held_out: Floats, examples: Sequence[Example]
) -> CalmSpeech | None:
    """From the held-out clips labelled calm. Few of them cannot confirm a rare false alarm, so
    n clips may lower a cut-off only to _PRIOR_LABELS / (_PRIOR_LABELS + n) of the old one."""
    if system.calm is None:
        return None
    name, classes = system.classes[system.calm.calm_class], update.classes
    rows = [at for at, each in enumerate(examples) if each.label == name]
    if len(rows) < _LEAST_CALM_CLIPS and classes == system.classes:
        return system.calm
    if not rows:
        return None
    priors = system.calm.priors if classes == system.classes else _old_priors(system, classes)
    probabilities = reweighted(np.exp(held_out[rows]), priors / update.priors)
    talkers = defaultdict(list)
    for at, row in zip(rows, probabilities, strict=True):
        talkers[_talker_of(examples[at])].append(row)
    new = CalmSpeech.of(classes.index(name), priors, probabilities)
    old = np.array([system.cutoffs.get(each, _NEW_CLASS_CUTOFF) for each in classes])
    measured = new.cutoffs_for(list(map(np.array, talkers.values())))
    least = np.round(old * _PRIOR_LABELS / (_PRIOR_LABELS + len(rows)), 2)
    log.info("measured new cut-offs on %s, which show-info prints", counted(len(rows), "calm clip"))
    return replace(new, cutoffs=np.maximum(least, measured))


def _recalls(decisions: Integers, truth: Integers, classes: Sequence[str]) -> dict[str, float]:
    return {classes[at]: float(np.mean(decisions[truth == at] == at)) for at in np.unique(truth)}


def learn_labels(
    scored: ScoredExamples,
    families: Sequence[str],
    classes: tuple[str, ...],
    stated: Floats | None,
    may_know_speakers: bool,
) -> tuple[Update, Adaptation]:
    """Examples of one family hold the same audio. It refuses a model that is no better."""
    system, examples, logits = scored.system, scored.examples, scored.logits
    labels, is_same_set = [each.label for each in examples], classes == system.classes
    truth = np.array([classes.index(each) for each in labels])
    distinct = Counter(label for label, _ in set(zip(labels, families, strict=True)))
    counts = np.array([distinct[name] for name in classes])
    is_learned = counts >= (LEAST_OF_A_CLASS if is_same_set else 1)
    if is_learned.sum() < 2:
        raise EmotkError(f"give {LEAST_OF_A_CLASS} different clips each of two or more classes.")
    priors = _old_priors(system, classes)
    rebasing = np.zeros(len(system.classes))
    if stated is None:
        priors = _blended_priors(priors, counts, is_learned)
    else:
        if is_same_set:
            rebasing = np.log(stated / priors)
        priors = stated

    folds = inner_folds([_talker_of(each) for each in examples], labels, families)
    same = np.equal.outer(system.classes, classes)
    spread = np.eye(len(classes))[is_learned]  # from the learned classes to all
    learned_truth = np.where(is_learned, np.cumsum(is_learned) - 1, -1)[truth]
    found, scores = transfer(logits, scored.vectors, learned_truth, folds, same @ spread.T)
    rows = is_learned[truth]

    def calibration(on: Booleans) -> tuple[Floats, Floats]:
        """A map from the learned classes' scores to all classes' logits, and its offsets."""
        matrix = fusion.fit(scores[on & rows, None], learned_truth[on & rows], FusionSettings())
        return matrix[:-1] @ spread, matrix[-1] @ spread + np.log(priors)

    rebased, calm = logits + rebasing, system.calm_class
    held_out = np.empty((len(truth), len(classes)))
    for fold in (folds == each for each in np.unique(folds)):
        kept = rebased[fold] + _kept_offsets(rebased[~fold], truth[~fold], calm, is_learned)
        gains, offsets = calibration(~fold)
        held_out[fold] = with_kept_classes(kept, scores[fold] @ gains + offsets, is_learned)

    old_decisions = (scored.old_logits + rebasing).argmax(axis=1)
    before = np.where(same.any(axis=1), same.argmax(axis=1), -1)[old_decisions]
    is_independent = _are_speaker_independent(examples, folds) and not may_know_speakers
    report = Adaptation(
        _recalls(before, truth, classes),
        _recalls(held_out.argmax(axis=1), truth, classes),
        dict(zip(classes, priors.tolist(), strict=True)),
        "speaker-independent folds" if is_independent else "folds that may share speakers",
        dict(Counter(labels)),
    )
    if is_same_set and _are_errors_alone(
        scored.old_logits, truth, is_learned, report.average_recalls[1]
    ):
        raise EmotkError(
            "nearly every label contradicts the model, so it would learn to reverse its answers.\n"
            "Give the rows that it had right too, and not only the corrections."
        )
    if not _is_above_chance(scores[rows].argmax(1), learned_truth[rows], np.array(families)[rows]):
        raise EmotkError(
            "the new model is not clearly better than chance, so none was written.\n"
            f"Check the labels, and label more clips of the rarer classes.\n{report}"
        )
    if report.average_recalls[1] < report.average_recalls[0] - 1e-9:
        raise EmotkError(
            "the new model is worse than the old one, so none was written.\n"
            f"Keep the old one, or label more clips of the rarer classes.\n{report}"
        )
    if kept_names := [name for name, on in zip(classes, is_learned, strict=True) if not on]:
        log.info("kept the old model's scores of %s, for lack of labels", some(kept_names, 20))
    for name, recall in report.after.items():
        if report.before[name] - recall > _NOTABLE_FALL:
            log.warning(
                "the recall of %s falls from %.2f to %.2f", name, report.before[name], recall
            )

    gains, offsets = calibration(rows)
    correction = Correction(
        rebasing + _kept_offsets(rebased, truth, calm, is_learned),
        found.mixing @ gains,
        found.offsets @ gains + offsets,
        is_learned,
    )
    update = Update(classes, priors, correction, found.slopes @ gains)
    return replace(update, calm=_calm_speech(system, update, held_out, examples)), report
