"""Forced alignment: Viterbi search through a graph of a transcript's pronunciations."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from emotk.arrays import Integers
from emotk.phones.align import acoustics
from emotk.phones.align.acoustics import NOISES, SILENCE, STATES, AcousticModel
from emotk.phones.align.observations import Observations
from emotk.phones.align.pronunciations import Gap, Reading, Token
from emotk.phones.align.viterbi import Arc, best_path

_MAX_CELLS = 40_000_000
"""Frames times states, which bounds the memory of the search."""
_MAX_LOG_LIKELIHOOD_GAP = 4.0
"""A transcript is rejected if, per loud frame, its path scores this far under the best state."""
_PAUSE_COST = 25.0
_REDUCTIONS = {"ah": ["ih"]}
"""The dictionary writes every reduced vowel as ah, but many are said as ih."""
_REDUCTION_COST = 5.0
_FREE_PHONE_COST = 15.0
_TRANSITION_WEIGHT = 2.0
_START = -1


class AlignmentError(Exception):
    """Why a transcript cannot be used. It names no utterance, so the log can group by message."""


TOO_LONG = "too long to align; cut such recordings with a segments file"


@dataclass
class _Node:
    phone: int
    predecessors: list[int]
    place: int | None = None
    """Its position in its word. None for a pause, a noise or an OOV phone, which are monophones."""
    cost: float = 0.0


@dataclass
class _PhoneGraph:
    """Each method adds a subgraph after the nodes in `ends`, and returns its own final nodes."""

    phones: Sequence[str]
    nodes: list[_Node] = field(default_factory=list)

    def _loop(self, ends: list[int], phones: Sequence[str], cost: float) -> list[int]:
        own = list(range(len(self.nodes), len(self.nodes) + len(phones)))
        self.nodes += [_Node(self.phones.index(each), ends + own, cost=cost) for each in phones]
        return own

    def pause(self, ends: list[int]) -> list[int]:
        return ends + self._loop(ends, [SILENCE], _PAUSE_COST)

    def _word(self, ends: list[int], phones: Sequence[str]) -> list[int]:
        inner = [acoustics.INSIDE] * (len(phones) - 2)
        places = [acoustics.FIRST, *inner, acoustics.LAST] if phones[1:] else [acoustics.ALONE]
        for phone, place in zip(phones, places, strict=True):
            first = len(self.nodes)
            self.nodes.append(_Node(self.phones.index(phone), ends, place))
            for other in _REDUCTIONS.get(phone, ()):
                self.nodes.append(_Node(self.phones.index(other), ends, place, _REDUCTION_COST))
            ends = list(range(first, len(self.nodes)))
        return ends

    def _reading(self, ends: list[int], reading: Reading) -> list[int]:
        for index, word in enumerate(reading):
            starts = self.pause(ends) if index else ends
            ends = [end for phones in word for end in self._word(starts, phones)]
        return ends

    def token(self, ends: list[int], token: Token) -> list[int]:
        if token is Gap.NOISE:
            return ends + self._loop(ends, [SILENCE, *NOISES], _PAUSE_COST)
        if token is Gap.UNKNOWN_WORD:
            speech = [each for each in self.phones if each not in NOISES]
            return self.pause(self._loop(ends, speech, _FREE_PHONE_COST))
        return self.pause([end for reading in token for end in self._reading(ends, reading)])


@dataclass
class _StateGraph:
    nodes: list[int] = field(default_factory=list)
    senones: list[int] = field(default_factory=list)
    arcs: list[list[Arc]] = field(default_factory=list)
    first: list[int] = field(default_factory=list)
    last: list[int] = field(default_factory=list)


def _expand(
    model: AcousticModel, nodes: list[_Node], ends: list[int], max_states: int
) -> _StateGraph:
    """Expand phones to triphone HMMs: three states for each node and left and right context."""
    silence = model.phones.index(SILENCE)
    # The context phone that each node gives its neighbours. The last item is that of _START.
    context = [silence if node.place is None else node.phone for node in nodes] + [silence]
    following: list[set[int]] = [set() for _ in context]
    for index, node in enumerate(nodes):
        for source in node.predecessors:
            following[source].add(context[index])
    for end in ends:
        following[end].add(silence)

    stay = (_TRANSITION_WEIGHT * np.log(model.self_loop)).tolist()
    leave = (_TRANSITION_WEIGHT * np.log1p(-model.self_loop)).tolist()
    graph = _StateGraph()
    entries: dict[tuple[int, int], list[int]] = {}
    exits: dict[tuple[int, int], list[int]] = {}
    for index, node in enumerate(nodes):
        lefts = sorted({context[each] for each in node.predecessors})
        rights = sorted(following[index])
        if node.place is None:
            copies = [(lefts, rights, model.monophones[node.phone].tolist())]
        else:
            copies = [
                ([left], [right], model.senones(node.phone, left, right, node.place))
                for left, right in product(lefts, rights)
            ]
        for own_lefts, own_rights, senones in copies:
            head = len(graph.arcs)
            if head > max_states:
                raise AlignmentError(TOO_LONG)
            graph.nodes += [index] * STATES
            graph.senones += senones
            graph.arcs += [[(head + step, stay[node.phone][step])] for step in range(STATES)]
            for step in range(STATES - 1):
                graph.arcs[head + step + 1].append((head + step, leave[node.phone][step]))
            for left in own_lefts:
                entries.setdefault((index, left), []).append(head)
            for right in own_rights:
                exits.setdefault((index, right), []).append(head + STATES - 1)

    for index, node in enumerate(nodes):
        for source in node.predecessors:
            heads = entries[index, context[source]]
            if source == _START:
                graph.first += heads
                continue
            log_probability = leave[nodes[source].phone][-1] - node.cost
            incoming = [(tail, log_probability) for tail in exits[source, context[index]]]
            for head in heads:
                graph.arcs[head] += incoming
    graph.last = [tail for end in ends if end != _START for tail in exits[end, silence]]
    return graph


def _fewest_phones(token: Token) -> int:
    if isinstance(token, Gap):
        return int(token is Gap.UNKNOWN_WORD)
    return min(sum(min(map(len, word)) for word in reading) for reading in token)


def align(
    model: AcousticModel, observations: Observations, tokens: Sequence[Token]
) -> tuple[Integers, Integers]:
    """The frame at which each phone starts, and its index in the model's phones."""
    frames = observations.features.shape[1]
    if STATES * sum(map(_fewest_phones, tokens)) > frames:
        raise AlignmentError("the transcript is too long for the audio")
    words = _PhoneGraph(model.phones)
    # Breaths, clicks and coughs at the edges are seldom transcribed.
    ends = words.token([_START], Gap.NOISE)
    for token in [*tokens, Gap.NOISE]:
        ends = words.token(ends, token)
    graph = _expand(model, words.nodes, ends, _MAX_CELLS // frames)

    phones = np.array([words.nodes[node].phone for node in graph.nodes])
    # Sorted by phone, so that each phone's Gaussians are scored once.
    used, columns = np.unique(np.stack([phones, graph.senones], 1), axis=0, return_inverse=True)
    columns = columns.reshape(-1)
    mixtures = [
        (phone, model.weights[:, used[used[:, 0] == phone, 1]]) for phone in np.unique(phones)
    ]
    scores = model.log_likelihoods(observations.features, mixtures)
    initial, final = np.full((2, len(phones)), -np.inf)
    initial[graph.first] = final[graph.last] = 0
    path = best_path(scores, columns, graph.arcs, initial, final)
    on_path = scores[observations.probes, columns[path[observations.probes]]]
    if np.mean(observations.best_log_likelihoods - on_path) > _MAX_LOG_LIKELIHOOD_GAP:
        raise AlignmentError("the transcript does not sound like the audio")
    starts = np.flatnonzero(np.diff(np.array(graph.nodes)[path], prepend=-1))
    return starts, phones[path[starts]]
