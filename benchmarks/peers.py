"""The Python peers, each doing one job as a whole process: peers.py JOB INPUT.

Results go to INPUT.peer, as numpy arrays one after another.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np


def _paths(wav_scp: str) -> list[str]:
    return [line.split(maxsplit=1)[1] for line in Path(wav_scp).read_text().splitlines()]


def read_audio(folder: str) -> None:
    import soundfile

    for path in _paths(f"{folder}/wav.scp"):
        for _ in soundfile.blocks(path, 2**19, dtype="int16"):
            pass


def read_archive(archive: str) -> None:
    import h5py

    with h5py.File(archive) as file:
        for key in set(file) - {"__emotk__"}:
            file[key][()]


def librosa_mfcc(wav_scp: str) -> Iterator:
    import librosa
    import soundfile

    framing = {"n_fft": 512, "win_length": 409, "hop_length": 160, "window": "hamming"}
    for path in _paths(wav_scp):
        samples, rate = soundfile.read(path, dtype="float32")
        static = librosa.feature.mfcc(
            y=samples, sr=rate, n_mfcc=13, n_mels=26, fmin=300, htk=True, **framing
        )
        slopes = [librosa.feature.delta(static, width=5, order=n, mode="nearest") for n in (1, 2)]
        yield np.vstack([static, *slopes])


def librosa_yin(wav_scp: str) -> Iterator:
    import librosa
    import soundfile

    for path in _paths(wav_scp):
        samples, rate = soundfile.read(path, dtype="float32")
        yield librosa.yin(samples, sr=rate, fmin=60, fmax=1000, frame_length=640, hop_length=160)


def sklearn_em(archive: str) -> Iterator:
    """Ten passes in float32, from the cheapest start."""
    import h5py
    from sklearn.mixture import GaussianMixture

    with h5py.File(archive) as file:
        frames = np.concatenate([file[key][()] for key in file if key != "__emotk__"])
    warnings.simplefilter("ignore")
    mixture = GaussianMixture(
        512,
        covariance_type="diag",
        init_params="random_from_data",
        max_iter=10,
        tol=0,
        reg_covar=0.01,
    )
    mixture.fit((frames - frames.mean(axis=0)) / frames.std(axis=0))
    yield mixture.lower_bound_ - np.log(frames.std(axis=0)).sum()


def opensmile_features(wav_scp: str) -> Iterator:
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    for path in _paths(wav_scp):
        yield smile.process_file(path).to_numpy()


if __name__ == "__main__":
    with Path(f"{sys.argv[2]}.peer").open("wb") as output:
        for result in globals()[sys.argv[1]](sys.argv[2]) or ():
            np.save(output, result)
