"""Reading the US English model and dictionary that come with PocketSphinx."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pocketsphinx
from numpy.typing import DTypeLike, NDArray

from emotk.arrays import Floats, Integers
from emotk.phones.align.acoustics import STATES, AcousticModel

_FOLDER = Path(pocketsphinx.__file__).parent / "model" / "en-us"
_LOG_BASE = np.log(1.0001)
_COLLAPSED_VARIANCE = 1e-3


class _Cursor:
    """Reads arrays one after another, from just past `marker` in one of the model's files."""

    def __init__(self, name: str, marker: bytes) -> None:
        self.data = (_FOLDER / "en-us" / name).read_bytes()
        self.position = self.data.index(marker) + len(marker)

    def take(self, count: int, dtype: DTypeLike = "<i4") -> NDArray[Any]:
        values = np.frombuffer(self.data, dtype, count, self.position)
        self.position += values.nbytes
        return values

    def align(self) -> None:
        self.position += -self.position % 4


def _parameters(name: str, header_length: int) -> Floats:
    """After a byte-order mark come the leading sizes, and last the number of values."""
    cursor = _Cursor(name, b"endhdr\n")
    header = cursor.take(header_length)
    values = cursor.take(header[-1], "<f4").astype(np.float64)
    return values.reshape(*header[1:4], -1)


def _gaussians() -> Floats:
    means, variances = _parameters("means", 8), _parameters("variances", 8)
    # A few Gaussians collapsed in training. They would claim any frame that fell on them.
    collapsed = (variances < _COLLAPSED_VARIANCE).any(axis=3, keepdims=True)
    variances = np.where(collapsed, 1.0, variances)
    constants = -0.5 * (means**2 / variances + np.log(2 * np.pi * variances)).sum(3, keepdims=True)
    constants[collapsed] = -1e6
    return np.concatenate([means / variances, -0.5 / variances, constants], 3, dtype=np.float32)


def _weights(streams: int) -> Floats:
    cursor = _Cursor("sendump", b"feature_count 3\0")
    # The header is a run of strings, each after its length.
    while length := cursor.take(1)[0]:
        cursor.position += int(length)
    gaussians, senones = cursor.take(2)
    steps = cursor.take(streams * gaussians * senones, np.uint8).reshape(streams, gaussians, -1)
    levels = np.exp(-1024 * _LOG_BASE * np.arange(256)).astype(np.float32)
    return levels[np.ascontiguousarray(steps.swapaxes(1, 2))]


def _definition() -> tuple[list[str], Integers, Integers]:
    """The phones, and the senones of the monophones and triphones."""
    cursor = _Cursor("mdef", b"END FILE FORMAT DESCRIPTION\n\0")
    cursor.align()
    count, models, *_, tree_nodes, _ = cursor.take(10)
    names = cursor.data[cursor.position :].split(b"\0", count)[:count]
    cursor.position += sum(len(name) + 1 for name in names)
    cursor.align()
    cursor.take(2 * tree_nodes)
    table = cursor.take(models, [("sequence", "<i4"), ("transitions", "<i4"), ("at", "u1", 4)])
    senones = cursor.take(cursor.take(1)[0], "<i2").reshape(-1, STATES)[table["sequence"]]
    triphones = np.full((4, count, count, count, STATES), -1, np.int16)
    triphones[tuple(table["at"][count:].T)] = senones[count:]
    return [name.decode() for name in names], senones[:count], triphones


def _trigram(phones: list[str]) -> Floats:
    config = pocketsphinx.Config()
    path = str(_FOLDER / "en-us-phone.lm.bin")
    model = pocketsphinx.NGramModel(config, pocketsphinx.LogMath(), path)
    logs = [model.prob([c, b, a]) for a in phones for b in phones for c in phones]
    return np.exp(np.array(logs) * _LOG_BASE).reshape((len(phones),) * 3)


@cache
def read_model() -> AcousticModel:
    phones, monophones, triphones = _definition()
    gaussians = _gaussians()
    counts = _parameters("transition_matrices", 5)[..., 0]
    return AcousticModel(
        phones=tuple(phone.lower() for phone in phones),
        gaussians=gaussians,
        weights=_weights(gaussians.shape[1]),
        monophones=monophones,
        triphones=triphones,
        self_loop=counts.diagonal(axis1=1, axis2=2) / counts.sum(axis=2),
        trigram=_trigram(phones),
    )


@cache
def read_dictionary() -> dict[str, str]:
    """Each word's pronunciations, joined by commas: `the` gives "dh ah,dh iy"."""
    words: dict[str, str] = {}
    for line in (_FOLDER / "cmudict-en-us.dict").read_text("utf-8").lower().splitlines():
        entry, _, phones = line.partition(" ")
        word = entry.partition("(")[0]
        words[word] = f"{words[word]},{phones}" if word in words else phones
    return words
