"""Before any timing: each peer must reach the result that emotk does."""

import re
import sys
from pathlib import Path

import numpy as np
from harness import PEERS, run
from inputs import CLASSES
from kaldi import MFCC, SCORING

from emotk import api
from emotk.tables.io import read_table


def report(is_same: bool, text: str) -> None:
    print(text)
    if not is_same:
        sys.exit("The two sides did not do the same job.")


def _kaldi() -> None:
    """Kaldi must find the same cepstra, likelihood and decisions."""
    run(
        f"part=few; head -100 data/wav.scp > few.wav.scp; {MFCC} ark:few.ark; extract-feats --rasta false few.wav.scp few.h5",
        1,
    )
    pairs = zip(read_table("few.ark"), read_table("few.h5"), strict=True)
    cepstra = max(
        np.abs(np.roll(k.values[:, :13], -1, 1) - e.values[:, :13]).max() for k, e in pairs
    )
    run(
        "gmm-global-acc-stats ubm.dubm scp:slow.scp few.acc; acc-gmm-stats ubm.h5 slow.h5 few-stats.h5",
        1,
    )
    theirs, ours = map(
        float, re.findall(r"likelihood (?:per frame = )?(\S+)", Path("last.log").read_text())
    )
    run(
        f"part=few; {SCORING.format('scp:slow.scp')}; score --top-gauss 5 model.h5 slow.h5 few.tsv",
        1,
    )
    likes = np.array([np.loadtxt(f"few.like{number}", usecols=1) for number in range(CLASSES)])
    agreement = np.mean(
        likes.argmax(axis=0) == [each.values.argmax() for each in read_table("few.tsv")]
    )
    report(
        cepstra < 0.05 and abs(ours - theirs) < 0.01 and agreement >= 0.99,
        f"Kaldi: cepstra within {cepstra:.3f}; log-likelihood {ours:.4f} and {theirs:.4f}; {agreement:.1%} of decisions alike.",
    )


def _peers(job: str, source: str) -> list[np.ndarray]:
    run(f"{PEERS} {job} {source}", 1)
    with Path(f"{source}.peer").open("rb") as file:
        return [np.load(file) for _ in iter(lambda: file.peek(1), b"")]


def _ours(options: str) -> list[np.ndarray]:
    run(f"extract-feats {options} few.wav.scp few.h5", 1)
    return list(api.read_table("few.h5").values())


def _side_by_side(ours: list, theirs: list) -> tuple[np.ndarray, np.ndarray]:
    """librosa's frames are centred on their times, so its first is left out."""
    pairs = [(own, other[1 : len(own) + 1]) for own, other in zip(ours, theirs, strict=True)]
    return tuple(np.concatenate(side) for side in zip(*pairs, strict=True))


def _librosa() -> None:
    theirs = [each.T for each in _peers("librosa_mfcc", "few.wav.scp")]
    ours, theirs = _side_by_side(_ours("--rasta false"), theirs)
    # Its pre-emphasis and its floor differ, so the cepstra are alike, not equal.
    alike = np.corrcoef(ours[:, 0], theirs[:, 1])[0, 1]
    report(ours.shape == theirs.shape and alike > 0.9, f"librosa: c1 correlates at {alike:.2f}.")
    for tracker in ("yin", "amdf"):
        own = _ours(f"--type f0 --tracker {tracker}")
        ours, theirs = _side_by_side(own, _peers("librosa_yin", "few.wav.scp"))
        share = np.mean(np.abs(theirs - ours[:, 0])[ours[:, 0] > 0] < 0.2 * ours[ours > 0])
        report(
            share > 0.8, f"librosa.yin: within 20% of {tracker} on {share:.1%} of voiced frames."
        )


def _scikit_learn() -> None:
    (theirs,) = _peers("sklearn_em", "slow.h5")
    run("train-ubm slow.h5 few-ubm.h5", 1)
    ours = float(re.findall(r"likelihood (\S+)", Path("last.log").read_text())[-1])
    report(abs(ours - theirs) < 1, f"scikit-learn: log-likelihood {theirs:.2f}; emotk {ours:.2f}.")


def _opensmile() -> None:
    """It gives other features than ours, so all that can be checked is that it gives them."""
    run("head -2 few.wav.scp > two.wav.scp", 1)
    found = np.stack(_peers("opensmile_features", "two.wav.scp"))
    is_sound = found.shape == (2, 1, 88) and np.isfinite(found).all() and np.ptp(found, 0).any()
    report(is_sound, "openSMILE: a vector of 88 for each file.")


def check_same_job() -> None:
    for check in (_kaldi, _librosa, _scikit_learn, _opensmile):
        check()
