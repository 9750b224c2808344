"""The manual's study and its example recipe run as they are written, to their end."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, result, shell, values, write
from tiny_recipes import run, write_corpus

pytestmark = pytest.mark.slow


def blocks(page):
    return re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "recipes").symlink_to(ROOT / "recipes")
    write_corpus(folder / "acted", each=8)
    write_corpus(folder / "calls", each=8, first=100, labels=("neutral", "angry"))
    noise = np.random.default_rng(0).normal(size=(24, 2))
    rows = [f"'u{number}.wav';{a};{b}" for number, (a, b) in enumerate(noise)]
    write(folder / "egemaps.csv", "\n".join(["name;F0semitone;loudness", *rows]))
    for block in blocks("study.md"):
        done = shell(f"set -e\n{block}", cwd=folder)
        assert done.returncode == 0, done.stderr
    return folder / "exp"


def first_column(path):
    return [row[0] for row in csv.reader(Path(path).read_text().splitlines())][1:]


def test_copies_train_but_are_never_tested(study):
    fold = study / "baseline/folds/1"
    originals = set((fold / "train/utt2uniq").read_text().split()[1::2])
    assert len((fold / "train/utt2spk").read_text().splitlines()) == 3 * len(originals) == 48
    assert originals.isdisjoint(values(fold / "fused/test.tsv"))
    assert set(values(study / "baseline/scores.tsv")) == {f"u{number}" for number in range(24)}


def test_breakdowns_conditions_and_cues(study):
    text = (study / "baseline/RESULTS.md").read_text()
    assert "gender" in text
    assert first_column(study / "baseline/tables/robustness.csv")[:2] == ["clean", "noise"]
    assert result(study / "baseline/conditions/telephone.json")["count"] == 24
    clean, degraded = (
        study / "baseline" / each for each in ("scores.tsv", "conditions/noise/test.tsv")
    )
    assert (values(clean)["u0"] != values(degraded)["u0"]).all()
    page = (study / "baseline/report.html").read_text()
    assert "telephone" in page
    assert "What drives a class" in page


def test_a_stream_of_noise_is_worth_nothing(study):
    assert first_column(study / "features/tables/streams.csv")[1:] == [
        "Without mfcc",
        "Without egemaps",
    ]
    recalls = {
        name: result(study / f"features/pooled/without-{name}/test.json")["uar"]
        for name in ("mfcc", "egemaps")
    }
    assert recalls["egemaps"] > 0.9 > recalls["mfcc"]


def test_ratings(study):
    scores = values(study / "arousal/scores.tsv")
    predicted = [scores[f"u{number}"][0] for number in range(24)]
    assert np.corrcoef(predicted, np.arange(24) % 2)[0, 1] > 0.8


def test_corpora_are_left_out_in_turn_and_adapted_apart(study):
    text = (study / "across/RESULTS.md").read_text()
    assert "Each of acted, calls was tested by a system trained on the others" in text
    assert len(values(study / "across/scores.tsv")) == 48
    assert "calls-" not in (study / "across/folds/2/train/utt2spk").read_text()
    assert "calls" in text.partition("After adaptation")[2]


def test_the_example_recipe(emotk):
    emotk("copy-recipe", "isl", "mine")
    Path(write("mine/ubm/run.sh", blocks("writing-recipes.md")[0])).chmod(0o755)
    done = run("mine/ubm/run.sh", f"--corpus {write_corpus('c', 5, 2)} --num-gauss 4")
    assert "speaker" in done.stdout
    assert len(values("exp/ubm/folds/all.tsv")) == 10
