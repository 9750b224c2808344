"""Which channels of a recording hold different talkers, and how much each leaks into the others.

The "lead" of channel i over j is their inter-channel level difference in dB, and the "swing" is its
range. In ordinary stereo the swing is small. In a call it is wide, as the talkers take turns.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, permutations

import numpy as np

from emotk.arrays import Booleans, Floats
from emotk.audio.vad import silero
from emotk.features.framing import joined
from emotk.features.samples import mix_down

ECHO_FRAMES = 8
"""The peak-hold time of levels: 0.25 s, which covers an echo's delay and a room's decay."""

_MIN_SWING_DB = 14.0
_OVER_BACKGROUND_DB, _UNDER_PEAK_DB = 8.0, 20.0
_MIN_FRAMES, _MIN_SHARE = 4, 0.02
_MAX_LEAD_DB, _LEAD_SPREAD_DB, _MAX_MARGIN_DB = 40.0, 10.0, 20.0
_LIVE_LEAD_DB, _LIVE_HELD_SECONDS = 8.0, 3.0


@dataclass(frozen=True)
class Talkers:
    channels: list[list[int]]
    """The channels of each talker. A stereo track gives its talker two."""
    crosstalk_leads: Floats
    """When talker i leads talker j by more than [i, j] dB, what j's channel holds is crosstalk."""

    def mix(self, block: Floats) -> Floats:
        """From (samples, channels) to (samples, talkers)."""
        return np.stack([mix_down(block[:, own]) for own in self.channels], axis=1)

    def is_crosstalk(self, levels: Floats) -> Booleans:
        """Whether each talker's channel holds only crosstalk, given peak-held levels in dB."""
        return np.asarray((levels[:, None] - levels > self.crosstalk_leads).any(axis=0))


def each_channel(count: int) -> Talkers:
    """One talker for each channel, with a default threshold for crosstalk."""
    return Talkers([[each] for each in range(count)], np.full((count, count), _LIVE_LEAD_DB))


def _loud_frames(levels: Floats) -> Booleans:
    """Well over the background, and near the level that the loudest frames reach."""
    background, peak = np.percentile(levels, 2), np.sort(levels)[-_MIN_FRAMES]
    return levels > max(background + _OVER_BACKGROUND_DB, peak - _UNDER_PEAK_DB)


def _greatest_leads(levels: Floats, loud: list[Booleans]) -> Floats:
    """[i, j] is about the 98th percentile of channel i's lead over j, in i's loud frames."""
    from scipy.ndimage import maximum_filter1d

    held = maximum_filter1d(levels, ECHO_FRAMES + 1, axis=0)
    leads = np.zeros((len(loud), len(loud)))
    for own, other in permutations(range(len(loud)), 2):
        found = np.sort(levels[loud[own], own] - held[loud[own], other])
        leads[own, other] = found[-max(_MIN_FRAMES, int(_MIN_SHARE * len(found)))]
    return leads


def find_talkers(blocks: Iterable[Floats], rate: int, channels: int) -> Talkers | None:
    """Group a whole recording's channels by talker. None for one talker, dual mono or stereo."""
    framer = silero.Framer(rate, channels)
    parts = (silero.frame_levels(framer.frames(each)) for each in blocks)
    levels = joined(parts, channels).astype(np.float64)
    if len(levels) < _MIN_FRAMES:
        return None
    loud = [_loud_frames(each) for each in levels.T]
    active = [at for at in range(channels) if loud[at].sum() >= _MIN_FRAMES]
    leads = _greatest_leads(levels[:, active], [loud[at] for at in active])
    swings = leads + leads.T
    groups: dict[int, list[int]] = {}
    for at, channel in enumerate(active):
        first = next((each for each in groups if swings[each, at] < _MIN_SWING_DB), at)
        groups.setdefault(first, []).append(channel)
    if len(groups) < 2:
        return None
    # Crosstalk lies near the greatest lead. Near the middle of the swing, both are talking.
    leads = np.minimum(leads[np.ix_(list(groups), list(groups))], _MAX_LEAD_DB)
    margins = np.clip((leads + leads.T) / 2 - _LEAD_SPREAD_DB, 0, _MAX_MARGIN_DB)
    return Talkers(list(groups.values()), (leads - leads.T) / 2 + margins)


def find_live_talkers(
    blocks: Iterable[Floats], rate: int, channels: int
) -> tuple[Talkers | None, float, Iterator[Floats]]:
    """Decide at a stream's first speech, by whether one channel is far louder than another.

    Also gives the seconds that were dropped while waiting, and the stream from there on.
    """
    stream, framer, detector = iter(blocks), silero.Framer(rate, channels), silero.SpeechDetector()
    held: deque[Floats] = deque()
    recent: deque[Floats] = deque(maxlen=ECHO_FRAMES)
    dropped = kept = speech_frames = 0
    for block in stream:
        while kept > _LIVE_HELD_SECONDS * rate:
            count = len(held.popleft())
            dropped, kept = dropped + count, kept - count
        held.append(block)
        kept += len(block)
        for frame in framer.frames(block):
            recent.append(silero.frame_levels(frame))
            is_speech = detector.probability(mix_down(frame.T)) >= silero.ONSET
            speech_frames = speech_frames + 1 if is_speech else 0
            if speech_frames == _MIN_FRAMES:
                is_apart = np.ptp(np.max(recent, axis=0)) > _LIVE_LEAD_DB
                talkers = each_channel(channels) if is_apart else None
                return talkers, dropped / rate, chain(held, stream)
    return None, dropped / rate, iter(held)
