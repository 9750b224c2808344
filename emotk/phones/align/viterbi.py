"""Viterbi search: the best path through a graph of states."""

from collections.abc import Sequence

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.kernels.compiled import kernel

Arc = tuple[int, float]
"""An incoming arc: its source state and its log probability."""


@kernel
def _search(
    scores: Floats,
    columns: Integers,
    bounds: Integers,
    sources: Integers,
    arc_scores: Floats,
    initial: Floats,
    final: Floats,
) -> Integers:
    frames, states = len(scores), len(columns)
    backpointers = np.zeros((frames, states), np.uint16)
    now = initial + scores[0][columns]
    before = np.empty_like(now)
    for frame in range(1, frames):
        before, now = now, before
        for state in range(states):
            best, choice = -np.inf, 0
            for arc in range(bounds[state], bounds[state + 1]):
                total = before[sources[arc]] + arc_scores[arc]
                if total > best:
                    best, choice = total, arc - bounds[state]
            now[state] = best + scores[frame, columns[state]]
            backpointers[frame, state] = choice
    path = np.zeros(frames, np.int64)
    for state in range(states):
        if now[state] + final[state] > now[path[-1]] + final[path[-1]]:
            path[-1] = state
    for frame in range(frames - 1, 0, -1):
        path[frame - 1] = sources[bounds[path[frame]] + backpointers[frame, path[frame]]]
    return path


def best_path(
    scores: Floats,
    columns: Integers,
    arcs: Sequence[Sequence[Arc]],
    initial: Floats,
    final: Floats,
) -> Integers:
    """The state at each frame. Some path must have that length; nothing is pruned.

    State s has the incoming `arcs[s]` and the emission score `scores[frame, columns[s]]`. `initial`
    and `final` are the log probabilities of starting and ending in each state.
    """
    bounds = np.cumsum([0, *map(len, arcs)])
    sources, arc_scores = map(np.array, zip(*(arc for own in arcs for arc in own), strict=True))
    return _search(scores, columns, bounds, sources, arc_scores, initial, final)
