"""Finding Kaldi, its lines for our jobs, and our models in its form."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
from harness import run

from emotk.models.gmm import Gmm

MFCC = (
    "compute-mfcc-feats --dither=0 --frame-length=25.6 --window-type=hamming --num-mel-bins=26 "
    "--low-freq=300 --use-energy=false --cepstral-lifter=0 scp:$part.wav.scp ark:- | add-deltas ark:-"
)
SCORING = (
    "gmm-gselect --n=5 ubm.dubm {0} ark:$part.top; for c in 0 1 2 3 4 5 6; do "
    "gmm-global-get-frame-likes --average --gselect=ark:$part.top $c.dubm {0} ark,t:$part.like$c; done"
)


def find_kaldi(given: Path | None) -> None:
    folder = given or Path("kaldi")
    if not given and shutil.which("gmm-gselect"):
        return
    if not (folder / "bin/gmm-gselect").exists():
        subprocess.run(
            [
                "micromamba",
                "create",
                "-qy",
                "-p",
                folder.resolve(),
                "-c",
                "conda-forge",
                "kaldi=*=cpu*",
            ],
            check=True,
        )
    os.environ["PATH"] += f":{folder.resolve()}/bin"


def write_for_kaldi(gmm: Gmm, name: str) -> None:
    def text(values: np.ndarray) -> str:
        return "[ " + "\n".join(" ".join(map(str, row)) for row in np.atleast_2d(values)) + " ]"

    Path(f"{name}.txt").write_text(
        f"<DiagGMM> <WEIGHTS> {text(gmm.weights)}\n<MEANS_INVVARS> {text(gmm.means / gmm.variances)}\n"
        f"<INV_VARS> {text(1 / gmm.variances)}\n</DiagGMM> "
    )
    run(f"gmm-global-copy {name}.txt {name}.dubm", 1)
