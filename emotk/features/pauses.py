"""Shortening an utterance's pauses, so that its features describe the speech.

A pause is found by level alone. That costs little beside any front end, and does not depend on a
trained detector, whose next version would move the features of stored models.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from emotk.arrays import Booleans, Floats, Integers
from emotk.features.framing import even_blocks, frames_of
from emotk.features.front_end import Features, FrontEnd

_FRAMES_A_SECOND = 100
_PIECE_SECONDS = 120
_KEPT_PAUSE_FRAMES = 30
_COMB_HERTZ = 2000
"""x[n] - x[n - rate / 2000] keeps the band of speech, and drops an offset and most rumble."""
_MEDIAN_FRAMES = 11
"""A running median over this many frames ignores a click of up to half their length."""
_RANGE_DB = 40.0
"""Sound this far under the peak is a pause, whatever the background."""
_BACKGROUND_QUANTILE = 0.1
_THRESHOLD_SHARE, _MAX_THRESHOLD_DB = 0.4, 8.0
"""The speech threshold in dB is background + min(share × (peak - background), maximum)."""
_MIN_CONTRAST_DB = 6.0


def _levels(samples: Floats, hop: int, lag: int) -> Floats:
    """The running median of the frames' levels in dB."""
    frames = frames_of(samples[lag:] - samples[:-lag], hop, hop)
    energies = np.einsum("ts,ts->t", frames, frames)
    reach = _MEDIAN_FRAMES // 2
    padded = np.concatenate([np.zeros(reach, "f4"), energies, np.zeros(reach, "f4")])
    medians = np.sort(frames_of(padded, _MEDIAN_FRAMES, 1), axis=1)[:, reach]
    return 10 * np.log10(medians + 1e-20)


def _is_speech(levels: Floats) -> Booleans:
    """The background level ignores frames 40 dB under the peak, so added silence has no effect."""
    peak = levels.max()
    audible = np.sort(levels[levels > peak - _RANGE_DB])
    background = audible[int(_BACKGROUND_QUANTILE * len(audible))]
    threshold = background + min(_THRESHOLD_SHARE * (peak - background), _MAX_THRESHOLD_DB)
    return levels > min(threshold, peak - _MIN_CONTRAST_DB)


def speech_spans(samples: Floats, rate: int, max_pause: float) -> Integers:
    """The first and end sample of each stretch to keep, shaped (stretches, 2).

    Half of `max_pause` stays before the first speech and after the last, since breaths and weak
    endings carry emotion.
    """
    hop, lag = rate // _FRAMES_A_SECOND, rate // _COMB_HERTZ
    if len(samples) < _MEDIAN_FRAMES * hop + lag:
        return np.array([[0, len(samples)]])
    speech = np.flatnonzero(_is_speech(_levels(samples, hop, lag)))
    margin = round(max_pause * _FRAMES_A_SECOND / 2)
    breaks = np.flatnonzero(np.diff(speech) > 2 * margin + 1)
    firsts, lasts = speech[[0, *(breaks + 1)]], speech[[*breaks, -1]]
    inner = min(margin, _KEPT_PAUSE_FRAMES // 2)
    spans = np.column_stack([firsts - inner, lasts + inner + 1])
    spans[0, 0], spans[-1, 1] = firsts[0] - margin, lasts[-1] + margin + 1
    return (spans * hop).clip(0, len(samples))


class WithShortPauses(FrontEnd):
    """Runs a front end on audio whose pauses over `max_pause` are cut. Frames keep their times."""

    def __init__(self, front_end: FrontEnd, max_pause: float) -> None:
        self._front_end, self._max_pause = front_end, max_pause
        for name in FrontEnd.__annotations__:
            setattr(self, name, getattr(front_end, name))

    def extract(self, blocks: Iterable[Floats]) -> Features:
        spans: list[tuple[int, int]] = []

        def speech() -> Iterator[Floats]:
            size = _PIECE_SECONDS * self.rate
            for number, piece in enumerate(even_blocks(blocks, size)):
                own = speech_spans(piece, self.rate, self._max_pause)
                spans.extend((own + number * size).tolist())
                yield np.concatenate([piece[first:end] for first, end in own])

        features = self._front_end.extract(speech())
        if not (self.shift and spans):
            return features
        firsts, ends = np.array(spans).T / self.rate
        kept_until = np.cumsum(ends - firsts)
        frames = np.arange(len(features.values)) if features.frames is None else features.frames
        middles = self.start + frames * self.shift + self.length / 2
        dropped = (ends - kept_until)[kept_until[:-1].searchsorted(middles)]
        return replace(features, frames=frames + np.rint(dropped / self.shift).astype(frames.dtype))
