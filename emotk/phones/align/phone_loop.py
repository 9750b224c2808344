"""Phone recognition without a transcript.

Frames are labelled by their posterior under a loop of all phones with a phone trigram, which gets
more of them right than the single best path does. A loop of all 137,000 triphones would be slow,
so a phone's first two states depend only on its left neighbour and its last only on its right.
"""

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.kernels.compiled import kernel
from emotk.phones.align.acoustics import NOISES, SILENCE, STATES, AcousticModel
from emotk.phones.align.viterbi import best_path
from emotk.phones.alphabets import ARPABET

_ACOUSTIC_SCALE = 0.18
"""Neighbouring frames are far from independent, so each counts for less than the trigram."""
_PLACE_SHARES = np.array([2.0, 1.0, 1.0, 0.2])
"""Roughly how often a phone stands inside a word, first, last and alone."""
_CLASS_SHARE = 0.7
"""A phone scores this × the posterior of its whole class + (1 - this) × its own posterior."""
_CHANGE_COST = 0.8
"""The phone insertion penalty, in summed posteriors, which prevents very short intervals."""
_FLOOR = np.float32(1e-20)


def _pooled_weights(model: AcousticModel, phone: int, frequency: Floats) -> Floats:
    """(stream, state and neighbour, Gaussian): triphones averaged over the other neighbour."""
    count = len(model.phones)
    place, left, right = np.nonzero(model.triphones[:, phone, :, :, 0] >= 0)
    share = np.zeros((STATES, count, model.weights.shape[1]))
    for state, neighbour in enumerate((left, left, right)):
        share[state, :, model.monophones[phone, state]] = 1e-15
        senone = model.triphones[place, phone, left, right, state]
        np.add.at(share[state], (neighbour, senone), frequency[left, right] * _PLACE_SHARES[place])
    used = np.flatnonzero(share.any(axis=(0, 1)))
    rows = share[:, :, used].reshape(-1, len(used))
    return ((rows / rows.sum(axis=1, keepdims=True)) @ model.weights[:, used]).astype(np.float32)


def _stationary_trigrams(trigram: Floats) -> Floats:
    """P(left, phone, right) in the stationary distribution of the trigram, by power iteration."""
    pairs = np.ones(trigram.shape[:2])
    for _ in range(20):
        pairs = np.einsum("ab,abc->bc", pairs / pairs.sum(), trigram)
    return pairs[:, :, None] * trigram + 1e-12


@kernel
def _posteriors(likelihoods: Floats, trigram: Floats, stay: Floats, initial: Floats) -> Floats:
    """Forward-backward over likelihoods shaped (frame, phone, state, neighbour). Not scaled."""
    frames, count = likelihoods.shape[:2]
    leave = np.float32(1) - stay
    forward = np.empty_like(likelihoods)
    before = initial
    for frame in range(frames):
        now = forward[frame]
        for phone in range(count):
            for other in range(count):
                entering = before[other, 2, phone] * leave[other, 2]
                first, middle = before[phone, 0, other], before[phone, 1, other]
                now[phone, 0, other] = first * stay[phone, 0] + entering
                now[phone, 1, other] = middle * stay[phone, 1] + first * leave[phone, 0]
                now[phone, 2, other] = before[phone, 2, other] * stay[phone, 2]
            for left in range(count):
                moving = before[phone, 1, left] * leave[phone, 1]
                for right in range(count):
                    now[phone, 2, right] += moving * trigram[left, phone, right]
        _apply_likelihoods(now, likelihoods[frame])
        before = now

    posteriors = np.empty((frames, count), np.float32)
    backward, after = np.ones_like(initial), np.empty_like(initial)
    for frame in range(frames - 1, -1, -1):
        for phone in range(count):
            total = 0.0
            for state in range(STATES):
                for other in range(count):
                    total += forward[frame, phone, state, other] * backward[phone, state, other]
            posteriors[frame, phone] = total
        after, backward = backward, after
        _apply_likelihoods(after, likelihoods[frame])
        for phone in range(count):
            for other in range(count):
                onward = np.float32(0)
                for right in range(count):
                    onward += trigram[other, phone, right] * after[phone, 2, right]
                next_states = (after[phone, 1, other], onward, after[other, 0, phone])
                for state in range(STATES):
                    backward[phone, state, other] = (
                        after[phone, state, other] * stay[phone, state]
                        + next_states[state] * leave[phone, state]
                    )
    return posteriors


@kernel
def _apply_likelihoods(probabilities: Floats, likelihoods: Floats) -> None:
    """Multiply in place and scale to a sum of 1, with a floor against underflow."""
    values, factors = probabilities.reshape(-1), likelihoods.reshape(-1)
    total = np.float32(0)
    for index in range(len(values)):
        values[index] *= factors[index]
        total += values[index]
    for index in range(len(values)):
        values[index] = max(values[index] / total, _FLOOR)


class PhoneLoop:
    def __init__(self, model: AcousticModel) -> None:
        self._model = model
        count = len(model.phones)
        # The trigram has no noises, and a pause serves for them.
        noise = np.isin(model.phones, NOISES)
        trigram = np.where(noise | noise[:, None] | (model.trigram < 1e-12), 0, model.trigram)
        frequency = _stationary_trigrams(trigram)
        self._trigram = trigram.astype(np.float32)
        self._mixtures = [
            (phone, _pooled_weights(model, phone, frequency[:, phone])) for phone in range(count)
        ]
        self._initial = np.full((count, STATES, count), 1e-6, np.float32)
        self._initial[model.phones.index(SILENCE)] = 1
        classes = np.array([ARPABET.get(phone, "") for phone in model.phones])
        credit = _CLASS_SHARE * (classes == classes[:, None]) + (1 - _CLASS_SHARE) * np.eye(count)
        self._credit = credit.astype(np.float32)
        self._arcs = [
            [(source, 0.0 if source == phone else -_CHANGE_COST) for source in range(count)]
            for phone in range(count)
        ]

    def recognise(self, features: Floats) -> Integers:
        """The phone of each frame, as an index into the model's phones."""
        scores = self._model.log_likelihoods(features, self._mixtures)
        scores -= scores.max(axis=1, keepdims=True)
        scores *= _ACOUSTIC_SCALE
        np.exp(np.clip(scores, -15, 0, out=scores), out=scores)
        likelihoods = scores.reshape(-1, *self._initial.shape)
        stay = self._model.self_loop.astype(np.float32)
        posteriors = _posteriors(likelihoods, self._trigram, stay, self._initial)
        class_posteriors = posteriors / posteriors.sum(axis=1, keepdims=True) @ self._credit
        free = np.zeros(len(self._arcs))
        return best_path(class_posteriors, np.arange(len(free)), self._arcs, free, free)
