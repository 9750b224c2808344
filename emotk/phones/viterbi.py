"""The best path through a graph of states."""

from collections.abc import Sequence

import numpy as np

from emotk.arrays import Floats, Integers
from emotk.kernels.compiled import kernel

Arc = tuple[int, float]
"""The state that it comes from, and its score."""


@kernel
def _search(
    scores: Floats,
    columns: Integers,
    bounds: Integers,
    sources: Integers,
    gains: Floats,
    opening: Floats,
    closing: Floats,
) -> Integers:
    frames, states = len(scores), len(columns)
    taken = np.zeros((frames, states), np.uint16)
    now = opening + scores[0][columns]
    before = np.empty_like(now)
    for frame in range(1, frames):
        before, now = now, before
        for state in range(states):
            best, choice = -np.inf, 0
            for arc in range(bounds[state], bounds[state + 1]):
                total = before[sources[arc]] + gains[arc]
                if total > best:
                    best, choice = total, arc - bounds[state]
            now[state] = best + scores[frame, columns[state]]
            taken[frame, state] = choice
    path = np.zeros(frames, np.int64)
    for state in range(states):
        if now[state] + closing[state] > now[path[-1]] + closing[path[-1]]:
            path[-1] = state
    for frame in range(frames - 1, 0, -1):
        path[frame - 1] = sources[bounds[path[frame]] + taken[frame, path[frame]]]
    return path


def best_path(
    scores: Floats,
    columns: Integers,
    arcs: Sequence[Sequence[Arc]],
    opening: Floats,
    closing: Floats,
) -> Integers:
    """The state at each frame. Some path must have that length; nothing is pruned.

    State s is entered by `arcs[s]` and earns `scores[frame, columns[s]]`. A path also earns
    `opening` of its first state and `closing` of its last.
    """
    bounds = np.cumsum([0, *map(len, arcs)])
    sources, gains = map(np.array, zip(*(arc for own in arcs for arc in own), strict=True))
    return _search(scores, columns, bounds, sources, gains, opening, closing)
