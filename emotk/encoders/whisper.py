"""Whisper's encoder on ONNX Runtime, with its log-mel input and the cache of built graphs."""

import logging
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from emotk.arrays import Floats
from emotk.encoders import RATE, whisper_graph
from emotk.encoders.checkpoint import Checkpoint, digest_of_weights, needs_extra

log = logging.getLogger(__name__)

_FRAME, _HOP = 400, 160
_WINDOW = np.hanning(_FRAME + 1)[:-1].astype(np.float32)
_RANGE_BELS = 8.0
_GPU = "CUDAExecutionProvider"


def mel_filters(count: int) -> Floats:
    """Triangles of unit area on Slaney's scale, shaped (bins, filters).

    The scale is linear up to 15 mel at 1 kHz, and then gains 27 mel for each factor of 6.4.
    """
    mels = np.linspace(0, 15 + 27 * np.log(RATE / 2000) / np.log(6.4), count + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(_FRAME, 1 / RATE)[:, None]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return (triangles.clip(0) * 2 / (high - low)).astype(np.float32)


def log_mel(samples: Floats, filters: Floats) -> Floats:
    """Whisper's input, shaped (frames, filters): 80 dB of range, scaled to about -1 to 1."""
    padded = np.pad(samples, _FRAME // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FRAME)[::_HOP][:-1]
    # Without norm="ortho", numpy works in slower float64.
    spectra = np.fft.rfft(frames * _WINDOW, norm="ortho")
    bels = np.log10(np.maximum((spectra.real**2 + spectra.imag**2) @ filters * _FRAME, 1e-10))
    return np.maximum(bels, bels.max() - _RANGE_BELS) / 4 + 1


def _cache_folder() -> Path:
    shared = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("EMOTK_CACHE") or Path(shared, "emotk"), "encoders")


def _session(folder: Path, precision: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # utterances run side by side instead
    options.log_severity_level = 4
    options.enable_mem_pattern = False  # it would keep a plan for each length of clip
    providers: list[Any] = ["CPUExecutionProvider"]
    if precision == "float32" and _GPU in onnxruntime.get_available_providers():
        providers.insert(0, (_GPU, {"use_tf32": 0}))
    return onnxruntime.InferenceSession(folder / whisper_graph.GRAPH_FILE, options, providers)


class Whisper:
    """The encoder's first `depth` layers. Threads may share it.

    Its graph is built at the first use of each revision, depth and precision.
    """

    def __init__(self, checkpoint: Checkpoint, depth: int, precision: str) -> None:
        sizes = whisper_graph.Sizes.of(checkpoint)
        self._checkpoint, self._depth = checkpoint, depth
        self._filters = mel_filters(sizes.mel_bins)
        self.width, self.precision = sizes.width, precision
        self.revision = checkpoint.commit or digest_of_weights(
            whisper_graph.parameters(checkpoint, depth)
        )
        """The commit on the hub, or the digest of a folder's weights."""
        name = f"{self.revision}-{depth}x{sizes.heads}-{precision}-v{whisper_graph.VERSION}"
        with needs_extra("encoder", "Whisper"):
            self._session = self._cached_session(_cache_folder() / name)

    def _cached_session(self, folder: Path) -> Any:
        if os.path.isdir(folder):  # noqa: PTH112  (Path's raises where access is denied)
            from onnxruntime.capi import onnxruntime_pybind11_state as errors

            with suppress(errors.Fail, errors.InvalidArgument, errors.InvalidProtobuf,
                          errors.NoSuchFile, errors.RuntimeException):  # fmt: skip
                return _session(folder, self.precision)
            log.warning("the cached graph in %s is damaged", folder)
            shutil.rmtree(folder, ignore_errors=True)
        log.info("building the %s graph of %s", self.precision, self._checkpoint.name)
        try:
            self._publish(folder)
        except OSError as error:
            log.warning(
                "cannot keep the graph in %s (%s), so each run builds it. Set EMOTK_CACHE to "
                "a folder with room.", folder.parent, error.strerror,
            )  # fmt: skip
            with TemporaryDirectory() as temporary:
                self._write(Path(temporary))
                return _session(Path(temporary), self.precision)
        return _session(folder, self.precision)

    def _publish(self, folder: Path) -> None:
        """Jobs need no lock: each builds in a temporary folder, and the first rename wins."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(".partial", ".", folder.parent) as temporary:
            partial = Path(temporary, "graph")
            partial.mkdir()
            self._write(partial)
            try:
                partial.rename(folder)
            except OSError:
                if not folder.is_dir():
                    raise

    def _write(self, folder: Path) -> None:
        whisper_graph.write_graph(self._checkpoint, self._depth, self.precision, folder)

    def layers(self, samples: Floats) -> Sequence[Floats]:
        """Each layer's output from the first up, shaped (frames, width), for up to 30 s at RATE."""
        inputs = {whisper_graph.INPUT: log_mel(samples, self._filters)[None]}
        return [states[0] for states in self._session.run(None, inputs)]
