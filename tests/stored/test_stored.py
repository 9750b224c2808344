"""Files that earlier versions wrote must open whole, and give the results that they gave then.

`python tests/stored/test_stored.py FOLDER` adds a set, from the generated isl corpus. Do that for
each new format, and never write an old set again.
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile

from emotk import cli
from emotk.predict.predictor import clip_of
from emotk.systems.system import System
from emotk.tables.lineage import FORMAT_VERSION
from emotk.tables.model_file import ModelKind, header_of

SETS = sorted(Path(__file__).parent.glob("format-*"))
MAKING = """
extract-feats --type mfcc --num-ceps 3 --delta-order 0 --frame-shift 25 --speech-only data feats.h5
train-ubm --num-gauss 4 --keys train feats.h5 ubm.h5
acc-gmm-stats --utt2label train ubm.h5 feats.h5 statistics.h5
map-adapt --adapt-variances ubm.h5 feats.h5 train adapted.h5
train-gmm --num-gauss 2 feats.h5 train gmms.h5
compute-warp-stats --keys few feats.h5 warp.h5
pool-feats --ubm ubm.h5 feats.h5 vectors.h5
train-linear vectors.h5 train linear.h5
train-ngram text train ngrams.h5
train-text text train words.h5
score adapted.h5 feats.h5 adapted.tsv
score linear.h5 vectors.h5 linear.tsv
fuse --train train adapted.tsv linear.tsv fuser.h5
pack-model adapted.h5 linear.h5 fuser.h5 system.h5
"""
USES = {
    "archive": "copy-table feats.h5 ark,t:-",
    "frame-times": "score --per-frame --keys few gmms.h5 feats.h5 tsv:-",
    "ubm": "pool-feats --ubm ubm.h5 feats.h5 ark,t:-",
    "statistics": "update-map ubm.h5 statistics.h5 new.h5; score new.h5 feats.h5 tsv:-",
    "adapted": "score adapted.h5 feats.h5 tsv:-",
    "warp": "warp-feats --keys few --stats warp.h5 feats.h5 ark,t:-",
    "linear": "score linear.h5 vectors.h5 tsv:-",
    "ngrams": "score ngrams.h5 text tsv:-",
    "words": "score words.h5 text tsv:-",
    "fuser": "fuse --apply fuser.h5 linear.tsv adapted.tsv tsv:-",
    "scores": "show-info adapted.tsv",
    "system": "predict system.h5 clip.flac",
}


def run_lines(lines):
    for name, *arguments in map(shlex.split, filter(str.strip, lines)):
        cli.invoke(name, arguments)


def words_of(text):
    """Earlier releases left out predict's last three columns where no row needed them."""
    if text.startswith("file\tstart"):
        count = text.split().index("note") + 1
        text = "\n".join("\t".join(line.split("\t")[:count]) for line in text.splitlines())
    return [
        pytest.approx(float(w), abs=2e-3) if w.lstrip("-")[:1].isdigit() and "." in w else w
        for w in text.split()
    ]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("folder", SETS, ids=lambda folder: folder.name)
def test_stored_files_give_their_results(emotk, folder, use):
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    *_, last = (emotk(*shlex.split(line)) for line in USES[use].split(";"))
    assert words_of(last.out) == words_of(Path(f"expected/{use}.txt").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["neiberg", "speaker-norm", "encoder"])
def test_the_first_releases_packed_systems_give_their_scores(name):
    if name == "encoder":
        pytest.importorskip("onnxruntime", reason="the encoder extra is not installed")
    system = System.load(str(SETS[0] / f"systems/{name}.h5"))
    samples, rate = soundfile.read(SETS[0] / "clip.flac", dtype="float32")
    whole, half = (
        system.analyse(clip_of(each, rate)) for each in (samples, samples[: len(samples) // 2])
    )
    scores, _ = system.score(whole, system.enrol([whole, half]))
    expected = json.loads((SETS[0] / "systems/scores.json").read_text())[name]
    assert dict(zip(system.classes, scores, strict=True)) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("folder", SETS[1:], ids=lambda folder: folder.name)
def test_adapted_systems_give_their_scores(emotk, folder):
    shutil.copy(folder / "clip.flac", ".")
    printed = emotk("predict", folder / "systems/adapted.h5", "clip.flac").out
    assert words_of(printed) == words_of((folder / "systems/adapted.txt").read_text())


def test_todays_format_has_a_set_with_every_kind_of_model():
    kinds = {header_of(str(path))[0] for path in SETS[-1].glob("*.h5")}
    assert SETS[-1].name == f"format-{FORMAT_VERSION}"
    named = {kind for name, kind in vars(ModelKind).items() if name.isupper()}
    classifiers = {"adapted-gmms", "gmms", "linear", "ngrams", "bag-of-words"}
    assert kinds == {"table", *named, *classifiers}


@pytest.mark.parametrize("path", sorted(SETS[-1].glob("*.h5")), ids=lambda path: path.name)
def test_a_newer_format_is_refused(emotk, path):
    with h5py.File(shutil.copy(path, "."), "r+") as file:
        del file["__emotk__/lineage"]
        file["__emotk__/lineage"] = np.frombuffer(b'{"format": %d}\n' % (FORMAT_VERSION + 1), "u1")
    assert "Upgrade emotk" in emotk.fails("show-info", path.name)


def write_set(folder):
    from emotk.data.directory import read_data_dir, write_data_dir
    from emotk.tables.text.lists import write_list

    run_lines(["make-demo isl corpus", "prepare-data isl corpus all"])
    corpus = read_data_dir("all")
    keys = [each.key for each in corpus.utterances][::10]
    data = corpus.subset(keys)
    write_data_dir("set/data", data)
    os.chdir("set")
    write_list("train", {key: data.columns["label"][key] for key in keys[4:]})
    write_list("few", dict.fromkeys(keys[:2], ""))
    for name in ("text", "utt2spk"):
        shutil.copy(f"data/{name}", name)
    first = data.utterances[0]
    samples = soundfile.read(
        first.audio, start=round(first.start * 16000), stop=round(first.end * 16000)
    )
    soundfile.write("clip.flac", *samples)
    run_lines(MAKING.splitlines())
    Path("expected").mkdir()
    for use, lines in USES.items():
        with Path(f"expected/{use}.txt").open("w") as file, redirect_stdout(file):
            run_lines(lines.split(";"))
    shutil.copytree(".", folder, ignore=shutil.ignore_patterns("data", "new.h5"))


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        write_set(target)
