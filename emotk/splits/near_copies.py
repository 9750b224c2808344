"""Finding clips that hold the same audio, though recoded, resampled, scaled, trimmed or padded.

Two frames with nearly the same code propose a pair of clips and an alignment. The pair matches
if, so aligned, few bits differ wherever the two overlap. Sorting the codes finds such frames, so
the time is about linear in the amount of audio.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from emotk.arrays import Integers
from emotk.features.audio_hash import BITS, FRAMES_A_SECOND, AudioHash

_SECONDS, _MAX_BIT_ERROR_RATES = (0.15, 0.5), (0.15, 0.2)
"""The bit error rate allowed in a match, interpolated over the seconds of salient overlap.

Unrelated clips have a rate of 0.5. An overlap under 0.15 s is never a match. One under 0.5 s must
be _MIN_CLIP_SHARE of the shorter clip, as one clip may end with the word that begins another.
"""
_MIN_CLIP_SHARE = 0.7
_NEIGHBOURS, _MAX_WRONG_BITS = 4, 3
"""Each code is compared with this many after it in sorted order, and may differ in so many bits."""
_PROBES, _MAX_PROBE_ERRORS = np.array([-8, -4, 4, 8]), 0.2
_CHUNK = 2**18


@dataclass(frozen=True, slots=True)
class Match:
    first: int
    second: int
    is_whole: bool
    """Whether each clip is mostly the other. If not, one holds the other or they overlap."""


def _similar_frames(hashes: AudioHash) -> Iterator[Integers]:
    """Pairs of salient frames whose codes nearly agree, in batches shaped (2, pairs).

    Sorting brings together codes that begin alike. It is done for several rotations of the bits,
    so that wherever the few wrong bits are, one rotation has them near the end.
    """
    frames = np.flatnonzero(hashes.is_salient).astype(np.uint32)
    salient = hashes.codes[frames]
    for rotation in range(0, BITS, 8):
        index = (salient << rotation | salient >> (BITS - rotation)).astype(np.uint64)
        index <<= 32
        index |= frames
        index.sort()
        for start in range(0, len(index), _CHUNK):
            part = index[start : start + _CHUNK + _NEIGHBOURS]
            codes, places = (part >> 32).astype(np.uint32), part.astype(np.uint32).astype(int)
            for distance in range(1, _NEIGHBOURS + 1):
                wrong = np.bitwise_count(codes[distance:] ^ codes[:-distance])[:_CHUNK]
                at = np.flatnonzero(wrong <= _MAX_WRONG_BITS)
                yield np.sort([places[at], places[at + distance]], axis=0)


def _candidates(hashes: Sequence[AudioHash]) -> set[tuple[int, int, int]]:
    """Two clips and a shift: frame t of the first may be frame t + shift of the second."""
    codes = np.concatenate([each.codes for each in hashes])
    joined = AudioHash(codes, np.concatenate([each.is_salient for each in hashes]))
    starts = np.cumsum([0] + [len(each.codes) for each in hashes])
    found: set[tuple[int, int, int]] = set()
    for frames in _similar_frames(joined):
        # Most such pairs are chance, which a look at the frames before or after them shows.
        ours, theirs = (codes.take(each[:, None] + _PROBES, mode="clip") for each in frames)
        errors = np.bitwise_count(ours ^ theirs).reshape(-1, 2, 2).mean(axis=2).min(axis=1)
        a, b = (each[errors <= _MAX_PROBE_ERRORS * BITS] for each in frames)
        first, second = (np.searchsorted(starts, each, "right") - 1 for each in (a, b))
        rows = np.stack([first, second, (b - starts[second]) - (a - starts[first])], axis=1)
        found.update(map(tuple, rows[first != second].tolist()))
    return found


def _compare(first: AudioHash, second: AudioHash, shift: int) -> tuple[float, int]:
    """The share of bits that differ where either clip is salient, and the frames where both are."""
    start, stop = max(0, -shift), min(len(first.codes), len(second.codes) - shift)
    ours, theirs = slice(start, stop), slice(start + shift, stop + shift)
    either = first.is_salient[ours] | second.is_salient[theirs]
    errors = np.bitwise_count(first.codes[ours] ^ second.codes[theirs])[either]
    shared = np.count_nonzero(first.is_salient[ours] & second.is_salient[theirs])
    return float(errors.sum()) / (BITS * max(len(errors), 1)), int(shared)


def find_matches(hashes: Sequence[AudioHash]) -> list[Match]:
    """The pairs of clips that share audio, as indices into `hashes`."""
    if not hashes:
        return []
    sizes = [np.count_nonzero(each.is_salient) for each in hashes]
    matches: dict[tuple[int, int], Match] = {}
    for first, second, shift in sorted(_candidates(hashes)):
        if (first, second) in matches:
            continue
        errors, shared = _compare(hashes[first], hashes[second], shift)
        shorter, longer = sorted([sizes[first], sizes[second]])
        needed = np.clip(_MIN_CLIP_SHARE * shorter / FRAMES_A_SECOND, *_SECONDS)
        seconds = shared / FRAMES_A_SECOND
        if seconds >= needed and errors <= np.interp(seconds, _SECONDS, _MAX_BIT_ERROR_RATES):
            is_whole = bool(shared >= _MIN_CLIP_SHARE * longer)
            matches[first, second] = Match(first, second, is_whole)
    return list(matches.values())
