"""The voicing decision and the choice among candidate periods: one Viterbi search."""

import numpy as np

from emotk.arrays import Floats
from emotk.kernels.compiled import kernel

_UNVOICED_COST = 0.62
"""On the scale of a dip's depth."""
# Far enough under the voice nearby, a frame is more likely echo or hum: each further decibel
# makes it cheaper to call unvoiced. A voice's hold on its neighbours fades by 3 dB a second.
_QUIET_DB = 15.0
_QUIET_COST = 0.04
_FADE_DB_A_HOP = 0.03


@kernel
def unvoiced_costs(bels: Floats, costs: Floats) -> Floats:
    """What it costs to call each frame unvoiced, given its level and its candidates' costs."""
    unvoiced = np.full(len(bels), _UNVOICED_COST)
    for frames in (range(len(bels)), range(len(bels) - 1, -1, -1)):
        voice = -np.inf
        for frame in frames:
            level, voice = 10.0 * bels[frame], voice - _FADE_DB_A_HOP
            # Only periodic frames set the standard, so a bang silences nothing.
            if costs[frame, 0] < _UNVOICED_COST:
                voice = max(voice, level)
            discount = _QUIET_COST * (voice - level - _QUIET_DB)
            unvoiced[frame] = min(unvoiced[frame], _UNVOICED_COST - discount)
    return unvoiced


@kernel
def cheapest_path(
    octaves: Floats, costs: Floats, unvoiced: Floats, jump_cost: float, switch_cost: float
) -> Floats:
    """Give each frame's period in octaves on the cheapest path, or infinity where unvoiced.

    A path pays `costs` for a candidate or `unvoiced` for none, `jump_cost` an octave between
    voiced neighbours, and `switch_cost` at each change of voicing. Unused slots come last and
    cost infinity.
    """
    frames, slots = costs.shape
    none = slots
    came_from = np.empty((frames, slots + 1), np.uint8)
    totals = np.empty((2, slots + 1), np.float64)
    totals[1, none] = 0
    before = 0
    best_state, best_total = none, 0.0
    for frame in range(frames):
        now, then = frame & 1, 1 - (frame & 1)
        rested = totals[then, none]
        stay = rested <= best_total + switch_cost
        came_from[frame, none] = none if stay else best_state
        totals[now, none] = (rested if stay else best_total + switch_cost) + unvoiced[frame]
        best_state, best_total = none, totals[now, none]
        used = 0
        while used < slots and costs[frame, used] < np.inf:
            source, total = none, rested + switch_cost if frame else 0.0
            for earlier in range(before):
                jump = abs(octaves[frame, used] - octaves[frame - 1, earlier])
                through = totals[then, earlier] + jump_cost * jump
                if through < total:
                    source, total = earlier, through
            total += costs[frame, used]
            came_from[frame, used] = source
            totals[now, used] = total
            if total < best_total:
                best_state, best_total = used, total
            used += 1
        before = used
    path = np.empty(frames, np.float32)
    for frame in range(frames - 1, -1, -1):
        path[frame] = np.inf if best_state == none else octaves[frame, best_state]
        best_state = came_from[frame, best_state]
    return path
