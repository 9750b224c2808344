"""Adapting without labels, to shares of the classes that are stated or assumed."""

import logging

import numpy as np

from emotk.adapt.corrected import ScoredExamples, Update
from emotk.adapt.examples import LinearSystem
from emotk.adapt.report import Adaptation
from emotk.arrays import Floats
from emotk.errors import EmotkError, counted, some
from emotk.models.correction import Correction
from emotk.models.priors import format_shares, mostly_one_class
from emotk.models.self_training import false_alarm_offsets, self_train

log = logging.getLogger(__name__)

LEAST_SEGMENTS = 20
_CALM_SHARE = 0.85
_NOTABLE_FALL = 0.1


def _label_shares(logits: Floats) -> Floats:
    return np.bincount(logits.argmax(axis=1), minlength=logits.shape[1]) / len(logits)


def _assumed_shares(system: LinearSystem, logits: Floats) -> Floats:
    """Mostly calm, unless the audio speaks against it."""
    classes, calm = system.classes, system.calm_class
    if calm is None:
        raise EmotkError(
            f"the corpus has no labels, and none of {some(classes, 20)} is neutral.\n"
            "Give the classes' shares in this audio with --class-priors, or label some clips."
        )
    shares = mostly_one_class(len(classes), calm, _CALM_SHARE)
    # Priors for conversation may hide an emotion, so it is also looked for half-way to equal ones.
    half_way = _label_shares(logits - np.log(system.default_priors) / 2)
    wins = np.maximum((logits > logits[:, [calm]]).mean(axis=0), half_way)
    wins[calm] = 0
    if wins.max() > 0.5:
        option = ",".join(f"{c}={share:.2g}" for c, share in zip(classes, shares, strict=True))
        raise EmotkError(
            f"{wins.max():.0%} of the speech sounds more like {classes[wins.argmax()]} than "
            f"{classes[calm]}. Without labels, that may be true or the model's error.\n"
            f"Label some clips, or state the true shares. If it is calm: --class-priors {option}"
        )
    return shares


def learn_shares(scored: ScoredExamples, stated: Floats | None) -> tuple[Update, Adaptation]:
    system, classes, calm = scored.system, scored.system.classes, scored.system.calm_class
    shares = _assumed_shares(system, scored.logits) if stated is None else stated
    priors = system.default_priors if stated is None else stated
    if calm is not None and shares[calm] > 0.5:
        offsets = np.log(priors / system.default_priors)
        most = np.minimum(shares, _label_shares(scored.old_logits + offsets))
        offsets += false_alarm_offsets(scored.logits + offsets, calm, most)
        update = Update(classes, priors, Correction.of_offsets(offsets), calm=system.calm)
        logits = scored.logits + offsets
    else:
        found = self_train(scored.logits, scored.vectors, shares)
        unchanged, is_learned = np.zeros(len(classes)), np.ones(len(classes), bool)
        correction = Correction(unchanged, found.mixing, found.offsets, is_learned)
        update = Update(classes, priors, correction, found.slopes)
        logits = correction.log_posteriors(scored.logits, scored.vectors @ found.slopes)

    before, after = _label_shares(scored.old_logits), _label_shares(logits)
    for at in np.flatnonzero(before - after > _NOTABLE_FALL):
        log.warning(
            "%s falls from %.0f%% to %.0f%% of the segments. If the first is nearer the truth, the "
            "new model is worse: keep the old one, or correct --class-priors.",
            *(classes[at], 100 * before[at], 100 * after[at]),
        )
    protocol = (
        f"{counted(len(logits), 'unlabelled segment')}, which are "
        f"{'assumed' if stated is None else 'stated'} to be {format_shares(classes, shares)}"
    )
    old, new, own = (dict(zip(classes, e.tolist(), strict=True)) for e in (before, after, priors))
    return update, Adaptation(old, new, own, protocol, {})
