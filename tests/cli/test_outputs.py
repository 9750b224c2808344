"""An output replaces an earlier one of its kind, and nothing else."""

import re
import shutil
from pathlib import Path

import h5py
import pytest
from helpers import ROOT, values, write, write_voices


@pytest.fixture(autouse=True)
def samples(emotk):
    shutil.copytree(ROOT / "tests/stored/format-1", ".", dirs_exist_ok=True)
    shutil.copy("statistics.h5", "second.h5")
    write_voices(count=2)
    write("corpus.tsv", "path\tspeaker\tlabel\na.wav\ts\tanger\n")
    write("regions.tsv", "file\tstart\tend\tlabel\na.wav\t0\t1\tanger\n")
    write("ratings.tsv", "utt\tarousal\tvalence\na\t1\t2\n")
    write("index.html", "<!doctype html>\n<html>Mine</html>")
    write("settings.json", '{\n "rate": 8000\n}\n')
    write("take.gsm", bytes(range(200, 233)) + bytes(33))
    with h5py.File("mine.h5", "w") as file:
        file["x"] = [1.0]


def files_here():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "predict --output data/u0.wav system.h5 clip.flac",
        "predict --output regions.tsv system.h5 clip.flac",
        "predict --output take.gsm system.h5 clip.flac",
        "train-ubm --num-gauss 2 feats.h5 data/u0.wav",
        "train-ubm --num-gauss 2 feats.h5 vectors.h5",
        "extract-feats data adapted.h5",
        "extract-feats data mine.h5",
        "extract-feats data data/wav.scp",
        "extract-feats data ark:text",
        "copy-table feats.h5 h5,scp:new.h5,utt2spk",
        "copy-table adapted.tsv corpus.tsv",
        "copy-table adapted.tsv ratings.tsv",
        "evaluate --in-sample --html index.html adapted.tsv train",
        "score adapted.h5 feats.h5 vectors.h5",
        "evaluate --in-sample --json data/utt2label adapted.tsv train",
        "evaluate --in-sample --json settings.json adapted.tsv train",
        "pack-model adapted.h5 ubm.h5",
        "pack-model ubm.h5 linear.h5 fuser.h5",
        "update-ubm ubm.h5 second.h5 statistics.h5",
        "update-map ubm.h5 second.h5 statistics.h5",
        "compute-warp-stats feats.h5 vectors.h5",
        "fuse --train train adapted.tsv vectors.h5",
    ],
)
def test_a_file_of_another_kind_is_never_replaced(emotk, line):
    before = files_here()
    assert re.search("would be lost|both an input", emotk.fails(*line.split()))
    assert files_here() == before


@pytest.mark.parametrize(
    "line",
    [
        "predict --output out system.h5 clip.flac",
        "predict --format jsonl --output out system.h5 clip.flac",
        "extract-feats data out.scp",
        "extract-feats data ark,scp:out.ark,out.scp",
        "copy-table feats.h5 ark,t:out",
        "evaluate --in-sample --json out adapted.tsv train",
        "train-gmm --num-gauss 2 feats.h5 train adapted.h5",
    ],
)
def test_an_earlier_output_is(emotk, line):
    emotk(*line.split())
    first = files_here()
    emotk(*line.split())
    assert files_here() == first


@pytest.mark.parametrize(
    "names",
    [["f1.tsv", "f2.tsv"], ["f9.tsv", "f10.tsv", "f11.tsv"], ["a/s.h5", "b/s.h5", "c/s.h5"]],
)
def test_a_join_with_its_output_forgotten_keeps_the_last_input(emotk, names):
    for name, key in zip(names, values("adapted.tsv"), strict=False):
        emotk("copy-table", "--keys", write("one", key), "adapted.tsv", name)
    before = files_here()
    assert "would be lost" in emotk.fails("copy-table", *names)
    assert files_here() == before
    for _ in range(2):
        emotk("copy-table", *names, "all.tsv")
    assert len(values("all.tsv")) == len(names)
