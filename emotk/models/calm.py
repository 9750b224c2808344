"""How calm speech scores: the reference for a talker's baseline, and for a summary's cut-offs.

A voice, a language or a channel adds about the same offset to every turn's log odds of an emotion
against the calm class. The offset is estimated from those of the talker's turns that sound calm:

    b = Σ r w (x - m) / (Σ r w + W)

x is a turn's log odds, r its probability of being calm, w its seconds of speech, and W the seconds
that speak for no offset. m is where a talker's calm speech is put. With the offset gone, calm turns
vary less, so m is nearer to the threshold than calm speech in general, and milder emotion shows.

Where b would lower an emotion, W grows by 2 max(0, 2 E - Σ r w), where E is the seconds of that
emotion. So a talker who is angry throughout keeps their scores, however long they speak.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Floats
from emotk.models.linear import softmax

FALSE_ALARM_RATE = 0.01
LEAST_TURNS = 3
_PRIOR_SECONDS = 6.0
_MOST_SECONDS = 4.0
"""A longer turn says no more about the baseline than one of this length."""
_EMOTION_WEIGHT = 2.0
_LEAST_PROBABILITY = 1e-30
_TOP_SHARE = 0.25
_TRIAL_TURNS, _TRIAL_TALKERS, _TRIAL_SECONDS = (1, 2, 4, 8, 16, 32), 2000, 3.0


def ranking_score(probabilities: Floats, seconds: Floats) -> float:
    """A class's mean probability over the quarter of the speech in which it is highest.

    A maximum or a sum would grow with a call's length, and a mean would drown an outburst.
    """
    order = np.argsort(-probabilities)
    reached = np.minimum(np.cumsum(seconds[order]), _TOP_SHARE * seconds.sum())
    return float(np.average(probabilities[order], weights=np.diff(reached, prepend=0)))


def reweighted(probabilities: Floats, odds: Floats) -> Floats:
    """Rows of probabilities, after each class's prior is multiplied by its `odds`."""
    return softmax(np.log(probabilities.clip(_LEAST_PROBABILITY) * odds))


def _log_odds(probabilities: Floats, calm_class: int) -> Floats:
    logs = np.log(probabilities.clip(_LEAST_PROBABILITY))
    return logs - logs[:, [calm_class]]


@dataclass(frozen=True)
class CalmSpeech:
    """All probabilities here are under `priors`, whichever priors a user asks for."""

    calm_class: int
    priors: Floats
    baseline: Floats
    """m, for each class."""
    cutoffs: Floats | None = None
    """For each class, a ranking score that FALSE_ALARM_RATE of calm talkers pass, at most."""

    @staticmethod
    def of(calm_class: int, priors: Floats, probabilities: Floats) -> "CalmSpeech":
        """m is the prior log odds, or half of held-out calm utterances' mean if that is lower."""
        mean = _log_odds(probabilities, calm_class).mean(axis=0)
        baseline = np.minimum(np.log(priors / priors[calm_class]), mean / 2)
        return CalmSpeech(calm_class, priors, baseline)

    def baseline_odds(self, probabilities: Floats, seconds: Floats) -> Floats:
        """exp(-b), from one talker's turns: what to reweight each of them by."""
        if len(seconds) < LEAST_TURNS:
            return np.ones(len(self.baseline))
        weights = np.minimum(seconds, _MOST_SECONDS)
        calm = weights * probabilities[:, self.calm_class]
        excess = calm @ (_log_odds(probabilities, self.calm_class) - self.baseline)
        emotional = np.maximum(0, _EMOTION_WEIGHT * weights @ probabilities - calm.sum())
        against = _PRIOR_SECONDS + (excess > 0) * _EMOTION_WEIGHT * emotional
        return np.exp(-excess / (calm.sum() + against))

    def _scores_of(self, turns: Floats) -> list[float]:
        seconds = np.full(len(turns), _TRIAL_SECONDS)
        turns = reweighted(turns, self.baseline_odds(turns, seconds))
        return [ranking_score(each, seconds) for each in turns.T]

    def cutoffs_for(self, talkers: Sequence[Floats]) -> Floats:
        """Simulate calls from each talker's calm turns, and take the length that scores highest.

        A new language or channel is taken to move the scores as far as a new voice does. So each
        simulated talker also gets the offset of another.
        """
        offsets = np.array([_log_odds(each, self.calm_class).mean(axis=0) for each in talkers])
        odds = np.exp(offsets - offsets.mean(axis=0))
        random, quantiles = np.random.default_rng(0), []
        for turns in _TRIAL_TURNS:
            scores = [
                self._scores_of(reweighted(random.choice(talkers[own], turns), odds[other]))
                for own, other in random.integers(len(talkers), size=(_TRIAL_TALKERS, 2))
            ]
            quantiles.append(np.quantile(scores, 1 - FALSE_ALARM_RATE, axis=0))
        return np.ceil(100 * np.max(quantiles, axis=0)) / 100
