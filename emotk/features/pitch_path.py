"""The voicing decision and the choice among candidate periods: one Viterbi search."""

import numpy as np

from emotk.arrays import Floats
from emotk.kernels.compiled import kernel

_UNVOICED_COST = 0.62
"""All costs are on the scale of YIN's normalised difference: 0 if periodic, 1 for noise."""
# A frame over _QUIET_DB under nearby voiced speech is likely echo or hum, so each further decibel
# lowers its unvoiced cost by _QUIET_COST. The level of that speech decays by 3 dB a second.
_QUIET_DB = 15.0
_QUIET_COST = 0.04
_FADE_DB_A_HOP = 0.03


@kernel
def unvoiced_costs(bels: Floats, costs: Floats) -> Floats:
    """What it costs to call each frame unvoiced, given its level and its candidates' costs."""
    unvoiced = np.full(len(bels), _UNVOICED_COST)
    for frames in (range(len(bels)), range(len(bels) - 1, -1, -1)):
        voice_db = -np.inf
        for frame in frames:
            level, voice_db = 10.0 * bels[frame], voice_db - _FADE_DB_A_HOP
            # Only periodic frames set the reference level, so a bang cannot devoice speech.
            if costs[frame, 0] < _UNVOICED_COST:
                voice_db = max(voice_db, level)
            discount = _QUIET_COST * (voice_db - level - _QUIET_DB)
            unvoiced[frame] = min(unvoiced[frame], _UNVOICED_COST - discount)
    return unvoiced


@kernel
def cheapest_path(
    octaves: Floats, costs: Floats, unvoiced: Floats, jump_cost: float, switch_cost: float
) -> Floats:
    """Give log2 of each frame's period on the cheapest path, or infinity where unvoiced.

    A path pays `costs` for a candidate or `unvoiced` for none, `jump_cost` an octave between
    voiced neighbours, and `switch_cost` at each change of voicing. Unused slots come last and
    cost infinity.
    """
    frames, slots = costs.shape
    no_pitch = slots
    came_from = np.empty((frames, slots + 1), np.uint8)
    totals = np.empty((2, slots + 1), np.float64)
    totals[1, no_pitch] = 0
    before = 0
    best_state, best_total = no_pitch, 0.0
    for frame in range(frames):
        now, then = frame & 1, 1 - (frame & 1)
        unvoiced_total = totals[then, no_pitch]
        stay = unvoiced_total <= best_total + switch_cost
        came_from[frame, no_pitch] = no_pitch if stay else best_state
        entering = unvoiced_total if stay else best_total + switch_cost
        totals[now, no_pitch] = entering + unvoiced[frame]
        best_state, best_total = no_pitch, totals[now, no_pitch]
        used = 0
        while used < slots and costs[frame, used] < np.inf:
            source, total = no_pitch, unvoiced_total + switch_cost if frame else 0.0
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
        path[frame] = np.inf if best_state == no_pitch else octaves[frame, best_state]
        best_state = came_from[frame, best_state]
    return path
