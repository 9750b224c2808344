"""The tables of docs/accuracy.md, from audio, through recipes/custom.

Usage: python benchmarks/accuracy.py DATA DEGRADE [--systems ...] [--corpora ...] [--cross]

DATA holds a folder with a corpus.tsv for each corpus. DEGRADE is a program that is called as
`DEGRADE CONDITION CORPUS.tsv OUT`, and writes the corpus again, with the same file stems, as heard
through that condition. Each fold's model then scores its own test speakers' degraded audio. A second
run redoes only what is missing.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from statistics import mean

ROOT = Path(__file__).resolve().parents[1]
CORPORA = ("emodb", "ravdess", "emospeech", "nemo")
CONDITIONS = ("noise", "babble", "room", "microphone", "phone")
CROSS_CORPORA, CROSS_CLASSES = ("emodb", "ravdess", "nemo"), "anger,happiness,neutral,sadness"


def run(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"failed: {' '.join(map(str, words))}\n{done.stderr[-2000:]}")


def recipe(exp: Path, *options):
    run(ROOT / "recipes/custom/run.sh", "--exp", exp, *options)


def read_result(path: Path):
    return json.loads(path.read_text())


def degraded_result(exp: Path, audio: Path, out: Path):
    """Evaluate each fold's packed model on its test set, as the data directory `audio` has it."""
    step = "run-step", "--stamps", out / ".stamps"
    folds = range(1, 1 + int((exp / "folds/count").read_text()))
    for number in folds:
        fold, scores = exp / f"folds/{number}", out / f"{number}.tsv"
        run(*step, "score", "--keys", fold / "test/utt2spk", fold / "model.h5", audio, scores)
    run("copy-table", *(out / f"{number}.tsv" for number in folds), out / "scores.tsv")
    run("evaluate", "--json", out / "result.json", out / "scores.tsv", exp / "folds/tested")
    return read_result(out / "result.json")


def cell(result):
    return f"{100 * result['uar']:.1f} ({100 * result['top_probability']:.0f})"


def within_corpus(system: str, corpus: str, given):
    exp, table = given.work / f"{system}-{corpus}", given.data / corpus / "corpus.tsv"
    recipe(exp, "--system", system, "--corpus", table)
    clean, results = read_result(exp / "pooled/fused/test.json"), []
    for fold in (exp / "folds").glob("[0-9]*"):
        parts = fold / system / "model.h5", fold / "fused/fuser.h5"
        run("run-step", "--stamps", exp / ".stamps", "pack-model", *parts, fold / "model.h5")
    for condition in given.conditions:
        audio = given.work / "degraded" / corpus / condition
        if not (audio / "corpus.tsv").exists():
            run(sys.executable, given.degrade, condition, table, audio)
        if not (audio / "data/wav.scp").exists():
            run("prepare-data", "table", audio / "corpus.tsv", audio / "data")
        results.append(degraded_result(exp, audio / "data", exp / "degraded" / condition))
    interval = " to ".join(f"{100 * each:.1f}" for each in clean["interval"]["uar"])
    average = f"{100 * mean(each['uar'] for each in results):.1f}" if results else ""
    cells = [system, corpus, cell(clean), interval, average, *map(cell, results)]
    print("|", " | ".join(cells), "|", flush=True)


def across_corpora(system: str, given):
    exp = given.work / f"{system}-cross"
    corpora = [f"--corpus={name}={given.data / name / 'corpus.tsv'}" for name in CROSS_CORPORA]
    recipe(exp, "--system", system, *corpora, "--labels", CROSS_CLASSES, "--folds", "corpus")
    print((exp / "RESULTS.md").read_text(), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda name: Path(name).resolve())
    parser.add_argument("degrade", type=Path)
    parser.add_argument("--work", type=Path, default=Path("exp/accuracy"))
    parser.add_argument("--systems", nargs="+", default=["classic", "encoder"])
    parser.add_argument("--corpora", nargs="*", default=CORPORA)
    parser.add_argument("--conditions", nargs="*", default=CONDITIONS)
    parser.add_argument("--cross", action="store_true", help="also leave each corpus out in turn")
    given = parser.parse_args()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    print("Average recall (%), with the mean top probability in brackets.\n")
    headings = ["System", "Corpus", "Clean", "95% interval", "Degraded", *given.conditions]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    for system in given.systems:
        for corpus in given.corpora:
            within_corpus(system, corpus, given)
    for system in given.systems * given.cross:
        across_corpora(system, given)


if __name__ == "__main__":
    main()
