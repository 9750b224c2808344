"""A stream of samples to a pitch track. Importing this costs numba's start-up."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from emotk.arrays import Floats
from emotk.features.framing import count_frames, even_blocks, joined, spans
from emotk.features.pitch_candidates import (
    COLUMNS,
    COSTS,
    LOW_PASS_LOSS,
    OCTAVES,
    POWER,
    frame_candidates,
    low_passed,
)
from emotk.features.pitch_grid import HOP, RATE
from emotk.features.pitch_path import cheapest_path, unvoiced_costs
from emotk.kernels.pitch import LAG_GROUP, hop_differences

_WINDOW_HOPS = 2.0
# Viterbi transition costs: for each octave of a jump, and for a change of voicing.
_JUMP_COST = 0.8
_SWITCH_COST = 0.3
# Resampling a constant leaves a periodic ripple, smaller than this share of the constant.
_RIPPLE = 1e-5
_HOPS_A_BLOCK = 1024
# A long stream is searched in pieces, each with a minute of context on both sides.
_HOPS_A_PIECE = 60_000
_CONTEXT_HOPS = 6_000


class Tracker:
    """YIN or AMDF on samples at `RATE`, with one estimate every `HOP`."""

    def __init__(self, method: str, *, min_pitch: float, max_pitch: float) -> None:
        self._squared = method == "yin"
        self._periods = RATE / max_pitch, RATE / min_pitch
        self._lags = LAG_GROUP * math.ceil((RATE / min_pitch + 2) / LAG_GROUP)
        # The window is centred on a hop and holds the longest period; its end hops count in part.
        hops = max(_WINDOW_HOPS, RATE / min_pitch / HOP)
        reach = math.ceil((hops - 1) / 2)
        weights = np.minimum((hops + 1) / 2 - np.abs(np.arange(-reach, reach + 1)), 1)
        self._weights = (weights / (hops * HOP)).astype(np.float32)
        self._length = len(weights) * HOP + self._lags + LOW_PASS_LOSS

    def track(self, blocks: Iterable[Floats], *, first: float) -> tuple[Floats, int]:
        """Pitch in Hz (0 if unvoiced) at each hop from `first` seconds, and the sample count."""
        samples = 0
        skipped, phase = divmod(round(first * RATE), HOP)

        def padded() -> Iterator[Floats]:
            """Repeat the end samples, so that a DC offset makes no step."""
            nonlocal samples
            for block in blocks:
                if len(block):
                    if not samples:
                        yield np.full(self._length // 2 - phase, block[0])
                    samples, last = samples + len(block), block[-1]
                    yield block
            if samples:
                yield np.full(self._length // 2 + HOP, last)

        even = even_blocks(padded(), _HOPS_A_BLOCK * HOP)
        rows = map(self._candidates, spans(even, self._length, HOP, _HOPS_A_BLOCK))
        return joined(self._search_in_pieces(rows))[skipped:], samples

    def _candidates(self, span: Floats) -> Floats:
        frames = count_frames(len(span), self._length, HOP)
        differences = np.empty((frames + len(self._weights) - 1, self._lags), np.float32)
        hop_differences(low_passed(span), HOP, self._squared, differences)
        rows = np.empty((frames, COLUMNS), np.float32)
        frame_candidates(differences, self._weights, self._squared, *self._periods, rows)
        middles = span[self._length // 2 :: HOP][:frames]
        rows[rows[:, POWER] < np.square(_RIPPLE * middles), COSTS:POWER] = np.inf
        return rows

    def _search_in_pieces(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        context: Floats = np.empty((0, COLUMNS), np.float32)
        hertz: Floats = np.empty(0, np.float32)
        for piece in even_blocks(blocks, _HOPS_A_PIECE):
            # The last piece's end is searched again, now that what follows it is known.
            yield hertz[:-_CONTEXT_HOPS]
            hertz = self._search(np.concatenate([context, piece]))[len(context) // 2 :]
            context = piece[-2 * _CONTEXT_HOPS :]
        yield hertz

    def _search(self, rows: Floats) -> Floats:
        octaves, costs = rows[:, OCTAVES:COSTS].copy(), rows[:, COSTS:POWER].copy()
        unvoiced = unvoiced_costs(np.log10(rows[:, POWER] + 1e-30), costs)
        return RATE * np.exp2(-cheapest_path(octaves, costs, unvoiced, _JUMP_COST, _SWITCH_COST))
