"""Tiny corpora, and recipes run on them."""

import os
from pathlib import Path

import soundfile
from helpers import ROOT, shell, voice, write

FEW_GAUSSIANS = "--num-gauss 4 --pitch-gauss 2 --num-iters 2"


def run(recipe, options, succeeds=True, **environment):
    """`recipe` is the name of one of ours, or the path of a script."""
    script = recipe if "/" in recipe else f"'{ROOT}/recipes/{recipe}/run.sh'"
    done = shell(f"{script} {options}", env=os.environ | environment)
    assert (done.returncode == 0) == succeeds, done.stderr
    return done


def refusal(recipe, options):
    return run(recipe, options, succeeds=False).stderr


def made(exp):
    """When each table and model of an experiment was written."""
    files = [path for ending in ("h5", "tsv") for path in Path(exp).rglob(f"*.{ending}")]
    times = {str(path.relative_to(exp)): path.stat().st_mtime_ns for path in files}
    return {name: time for name, time in times.items() if not name.startswith("previous")}


def write_corpus(folder, speakers=3, each=4, first=0, labels=("neutral", "anger")):
    """A table of generated speech, whose second class and arousal go with a higher pitch."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    rows = ["path,speaker,session,label,arousal,gender,text"]
    for number in range(first, first + speakers * each):
        speaker, kind = (number - first) // each, number % len(labels)
        pitch = 1 + kind / (len(labels) - 1) + number % 7 / 50
        soundfile.write(f"{folder}/u{number}.wav", voice(number, pitch=pitch), 16000)
        rows.append(
            f"u{number}.wav,s{speaker},m{speaker},{labels[kind]},{pitch:.2f},"
            f"{'fm'[speaker % 2]},we can {labels[kind]}"
        )
    return write(f"{folder}/corpus.csv", "\n".join(rows) + "\n")
