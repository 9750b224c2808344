"""Frames of a signal that arrives in blocks."""

from collections.abc import Iterable, Iterator

import numpy as np

from emotk.arrays import Floats


def samples_in(milliseconds: float, rate: int) -> int:
    """The number of samples in a duration, rounded down as Kaldi does."""
    return int(milliseconds * rate / 1000 + 1e-6)


def count_frames(samples: int, length: int, hop: int) -> int:
    return max(0, (samples - length) // hop + 1)


def frames_of(signal: Floats, length: int, hop: int) -> Floats:
    """A view of all whole frames, shaped (frames, length). They overlap: do not write to it."""
    signal = np.ascontiguousarray(signal)
    shape = (count_frames(len(signal), length, hop), length)
    # as_strided would take ten times as long, which slows the work on short clips.
    return np.ndarray(shape, signal.dtype, signal, 0, (hop * signal.itemsize, signal.itemsize))


def edge_padded(values: Floats, count: int) -> Floats:
    """np.pad(values, count, "edge") for a vector, without np.pad's overhead on short clips."""
    return np.concatenate([np.full(count, values[0]), values, np.full(count, values[-1])])


def joined(blocks: Iterable[Floats], *row_shape: int) -> Floats:
    """Concatenate along time. No blocks give shape (0, *row_shape); a single one is not copied."""
    parts = list(blocks)
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([np.empty((0, *row_shape), np.float32), *parts])


def even_blocks(blocks: Iterable[Floats], size: int) -> Iterator[Floats]:
    """Regroup into blocks of `size` and a shorter last, so results cannot depend on read sizes."""
    held: list[Floats] = []
    room = size
    for block in blocks:
        while len(block) >= room:
            yield np.concatenate([*held, block[:room]])
            held, block, room = [], block[room:], size
        held.append(block)
        room -= len(block)
    if room < size:
        yield np.concatenate(held)


def spans(blocks: Iterable[Floats], length: int, hop: int, most: int) -> Iterator[Floats]:
    """Regroup into overlapping spans of up to `most` whole frames. No frame is in two spans."""
    rest: Floats = np.empty(0, np.float32)
    for block in blocks:
        signal = np.concatenate([rest, block]) if len(rest) else block
        total = count_frames(len(signal), length, hop)
        for first in range(0, total, most):
            last = min(first + most, total) - 1
            yield signal[first * hop : last * hop + length]
        rest = signal[total * hop :]
