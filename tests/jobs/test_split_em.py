"""Sharded steps do what the whole ones would, however their options are written."""

from pathlib import Path

import pytest
from helpers import ROOT, assert_same, shell, write, write_pairs, write_voices

pytestmark = pytest.mark.slow


def submit(folder, steps, split):
    Path(folder, "jobs").mkdir(parents=True)
    queue = "".join(f"step {each}\n" for each in steps)
    script = (
        f". '{ROOT}/recipes/steps/jobs.sh'\n{queue}cmd=run-jobs nj=2 submit --split-em {split} x"
    )
    done = shell(script, cwd=folder)
    assert done.returncode == 0, done.stderr
    return "".join(each.read_text() for each in Path(folder, "jobs").glob("*.sh"))


def test_options_may_stand_anywhere_or_come_from_a_config_file(emotk):
    write_voices()
    emotk("extract-feats", "data", "f.h5")
    write("em.conf", "--num-iters=1\n--num-gauss=2\n")
    write_pairs("speakers", {f"u{number}": "one" for number in range(6)})
    steps = [
        "cp ../data/utt2spk keys",
        "train-ubm ../f.h5 --keys=keys ubm.h5 --config ../em.conf --utt2spk ../speakers",
        "map-adapt ubm.h5 ../f.h5 ../data/utt2label model.h5 --num-threads 1 --relevance 3",
        "score model.h5 ../f.h5 scores.tsv --keys keys",
    ]
    submit("whole", steps, "false")
    scripts = submit("split", steps, "true")
    assert scripts.count("acc-gmm-stats --utt2spk=../speakers") == 2
    assert "update-map --relevance=3" in scripts
    assert scripts.count("run-step score") == 2
    assert_same("split/scores.tsv", "whole/scores.tsv", 1e-3)


def test_a_model_that_normalises_by_speaker_is_scored_whole(emotk):
    write_voices()
    emotk("extract-feats", "data", "f.h5")
    emotk("pool-feats", "f.h5", "v.h5")
    emotk("train-linear", "--speaker-norm", "true", "v.h5", "data/utt2label", "model.h5")
    step = "score --keys ../data/utt2spk ../model.h5 ../v.h5 scores.tsv"
    assert submit("split", [step], "true") == f"run-step {step}\n"
