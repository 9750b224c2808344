"""One pass over a clip for several front ends, each at its own rate."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

from emotk.arrays import Floats
from emotk.audio.augment.perturbation import PerturbedClip, working_rate
from emotk.audio.clips import Clip
from emotk.features.samples import resampled

Item = TypeVar("Item")

_BYTES_IN_MEMORY = 2**24


class Recorder(Generic[Item]):
    """Keeps items to be read again, in a temporary file once they outgrow a little memory."""

    def __init__(self) -> None:
        self._file, self._count = SpooledTemporaryFile(_BYTES_IN_MEMORY), 0  # noqa: SIM115

    def add(self, item: Item) -> None:
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))

    def close(self) -> None:
        self._file.close()


def at_rates(clip: Clip, rates: Sequence[int]) -> Iterator[Iterable[Floats]]:
    """The clip's blocks at each rate in turn, though it is decoded and perturbed only once."""
    if len(rates) == 1:
        yield clip.blocks(rates[0])
        return
    common = working_rate(max(rates)) if isinstance(clip, PerturbedClip) else clip.source_rate
    recorder: Recorder[Floats] = Recorder()
    try:
        for block in clip.blocks(common):
            recorder.add(block)
        yield from (resampled(recorder, common, rate) for rate in rates)
    finally:
        recorder.close()
