"""What a whole command gains by each piece of code that stands in place of a library.

Usage: python benchmarks/substitutes.py [--work exp/speed], after speed.py has made its inputs there.
A command on one core is timed in CPU seconds, and one on two cores by the clock. The trials of
Whisper need the torch extra. With --with NAME COMMAND... it runs one command with that piece swapped
for the library's.
"""

import argparse
import os
import sys
from pathlib import Path

from harness import median, run


def use_scipy_fft():
    import numpy as np
    import scipy.fft

    from emotk.features.framing import frames_of
    from emotk.features.spectra import FilterBank

    def energies(self, signal):
        frames = frames_of(signal, len(self._window), self._hop)
        frames = frames - frames.mean(axis=1, keepdims=True)
        frames[:, 1:] -= self._emphasis * frames[:, :-1]
        frames[:, 0] *= 1 - self._emphasis
        spectra = scipy.fft.rfft(frames * self._window, 2 * self._filters.shape[1] - 2)
        return np.maximum((spectra.real**2 + spectra.imag**2) @ self._filters.T, 1e-7)

    FilterBank.energies = energies


def use_numpy_posteriors():
    import numpy as np

    from emotk.kernels import gmm

    def add_statistics(densities, expanded, sums):
        best = densities.max(axis=0)
        densities -= best
        np.exp(np.maximum(densities, -60, out=densities), out=densities)
        totals = densities.sum(axis=0)
        sums += densities @ (expanded / totals[:, None])
        return float((best + np.log(totals)).sum())

    gmm.add_statistics = add_statistics


def use_numbas_cache():
    from numba.core.caching import FunctionCache

    from emotk.kernels import compiled

    compiled._Cache = FunctionCache


def use_transformers_whisper():
    """The same layers on the same unpadded input, with torch's dynamic quantisation for int8."""
    import torch
    from transformers import WhisperModel

    from emotk.encoders import whisper

    class Whisper:
        def __init__(self, checkpoint, depth, precision):
            torch.set_num_threads(1)
            folder = checkpoint.find("config.json").parent
            encoder = WhisperModel.from_pretrained(folder, dtype=torch.float32).encoder.eval()
            del encoder.layers[depth:]
            if precision == "int8":
                torch.ao.quantization.quantize_dynamic(encoder, {torch.nn.Linear}, inplace=True)
            self._encoder, self._filters = encoder, whisper.mel_filters(encoder.num_mel_bins)
            self.width, self.precision = encoder.config.d_model, precision
            self.revision = checkpoint.commit

        @torch.inference_mode()
        def layers(self, samples):
            encoder, gelu, outputs = self._encoder, torch.nn.functional.gelu, []
            x = torch.from_numpy(whisper.log_mel(samples, self._filters)).T[None]
            x = gelu(encoder.conv2(gelu(encoder.conv1(x)))).transpose(1, 2)
            x = (x + encoder.embed_positions.weight[: x.shape[1]]).contiguous()
            for layer in encoder.layers:
                x = layer(x, None)
                x = x[0] if isinstance(x, tuple) else x
                outputs.append(x[0].numpy())
            return outputs

    whisper.Whisper = Whisper


def use_hdf5_reads():
    """Nor is the checksum of the output computed, which only direct reads need."""
    from emotk.tables.formats import placement

    placement.read_places = lambda reserved, path: None
    placement.seal = lambda path, places, checksum_offset: None


def use_soundfile_for_wav():
    """For headers too, so a file whose header gives wrong sizes would be misread."""
    from emotk.audio.decode import decoding

    decoding._open_wav = lambda path, name: None


def use_soundfile_for_wav_samples():
    """emotk still finds the samples, and soundfile converts them."""
    import io

    import soundfile

    from emotk.audio.decode import sound, wav

    def decode(self, data, name):
        file = io.BytesIO(wav.header_bytes(self.fmt, len(data)) + data)
        return sound.checked_floats(soundfile.read(file, dtype="float32", always_2d=True)[0], name)

    wav.Header.decode = decode


_work = None


def _call(item):
    return _work(item)


def use_process_pool_executor():
    import multiprocessing
    from collections import deque
    from concurrent.futures import ProcessPoolExecutor

    from emotk import workers

    def forked_map(work, items, most):
        global _work
        _work, pending = work, deque()
        with ProcessPoolExecutor(most, multiprocessing.get_context("fork")) as pool:
            for item in items:
                pending.append(pool.submit(_call, item))
                if len(pending) > 2 * most:
                    yield pending.popleft().result()
            yield from (each.result() for each in pending)

    workers.forked_map = forked_map


TRIALS = [
    (use_scipy_fft, "extract-feats data out.h5", 1),
    (use_numpy_posteriors, "acc-gmm-stats ubm.h5 feats.h5 out.h5", 1),
    (use_numbas_cache, "extract-feats one.wav.scp out.h5", 1),
    (use_hdf5_reads, "pool-feats feats.h5 out.h5", 1),
    (use_hdf5_reads, "acc-gmm-stats ubm.h5 feats.h5 out.h5", 1),
    (use_hdf5_reads, "copy-table feats.h5 out.h5", 1),
    (use_soundfile_for_wav, "extract-feats data out.h5", 1),
    (use_soundfile_for_wav, "validate-data data", 1),
    (use_soundfile_for_wav_samples, "extract-feats data out.h5", 1),
    (use_transformers_whisper, "extract-feats --type encoder one.wav.scp out.h5", 1),
    (use_transformers_whisper, "extract-feats --type encoder hundred.wav.scp out.h5", 1),
    (use_process_pool_executor, "extract-feats data out.h5", 2),
    (use_process_pool_executor, "pool-feats feats.h5 out.h5", 2),
]


def main():
    if sys.argv[1:2] == ["--with"]:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        from emotk import cli

        _, name, *sys.argv[1:] = sys.argv[1:]
        globals().get(name, lambda: None)()
        cli.main()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path("exp/speed"))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", default="", help="Run the swaps whose names contain this.")
    options, script = parser.parse_args(), Path(__file__).resolve()
    os.chdir(options.work)
    clips = Path("data/wav.scp").read_text().splitlines(keepends=True)
    Path("hundred.wav.scp").write_text("".join(clips[:100]))
    print("\n| Swap | Command | Cores | Ours | The library's | Ratio |\n|---|---|--:|--:|--:|--:|")
    for swap, line, cores in TRIALS:
        if options.only not in swap.__name__:
            continue
        sides = [
            f"rm -f out.h5; python '{script}' --with {n} {line}" for n in ("none", swap.__name__)
        ]
        costs = [[run(side, cores) for side in sides] for _ in range(options.runs)]
        medians = [median(list(each)) for each in zip(*costs, strict=True)]
        ours, theirs = (each.cpu_seconds if cores == 1 else each.seconds for each in medians)
        print(
            f"| {swap.__name__} | {line} | {cores} | {ours:.2f} s | {theirs:.2f} s | {theirs / ours:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
