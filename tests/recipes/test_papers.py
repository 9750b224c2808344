"""Each paper's recipe, whole, on its demonstration corpus."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, result, shell
from tiny_recipes import run

from emotk.corpora.demo.synthesiser import Manner, speak
from emotk.features.pitch import F0, F0Settings
from emotk.tables.model_file import read_model


def run_demo(name, options=""):
    done = shell(f"'{ROOT}/recipes/{name}/run.sh' {options}")
    assert done.returncode == 0, done.stderr
    text = Path(f"exp/{name}/RESULTS.md").read_text()
    assert done.stdout == text
    assert "demonstration" in text.splitlines()[2]
    return {int(number): body for number, body in re.findall(r"## Table (\d)([^#]*)", text)}, text


def row(table, name):
    (line,) = [each for each in table.splitlines() if each.startswith(f"| {name}  ")]
    return [cell.strip() for cell in line.split("|")[2:-1]]


@pytest.mark.slow
def test_isl(emotk):
    tables, text = run_demo("isl")
    assert sorted(tables) == [2, 6]
    assert "Pair-wise kappa" in text
    *_, recall, _, protocol = row(tables[6], "Acoustic + 3-gram combination")
    assert float(recall) > 0.5
    assert protocol == "speaker-dependent"
    assert row(text.partition("Table 6")[0], "Acoustic combination")[-1] == "in-sample"
    lows = {ms: result(f"exp/isl/halves/both/low{ms}/test.json")["uar"] for ms in (10, 25, 50)}
    assert f"MFCC-low {max(lows, key=lows.get)} ms" in tables[6]


@pytest.mark.slow
def test_vp(emotk):
    tables, _ = run_demo("vp", "--num-gauss 32 --pitch-gauss 8")
    assert sorted(tables) == [1, 3, 4, 5]
    sessions = [
        set(Path(f"exp/vp/sets/1/{part}/utt2session").read_text().split()[1::2])
        for part in ("train", "test")
    ]
    assert sessions[0].isdisjoint(sessions[1])
    whole = np.sum(result("exp/vp/sets/1/equal/test.json")["confusion"], axis=1)
    for table, negative in (("table4", whole[1]), ("table5", whole[0] + whole[1])):
        confusion = result(f"exp/vp/sets/{table}/equal/test.json")["confusion"]
        assert np.sum(confusion, axis=1).tolist() == [negative, whole.sum() - negative]
        priors = read_model(f"exp/vp/sets/{table}/equal/fuser.h5").arrays["priors"]
        assert priors / priors.sum() == pytest.approx([0.5, 0.5])
    assert float(row(tables[3], "Acoustic combination")[1]) > 0.4


@pytest.mark.slow
def test_ldc_keeps_the_papers_five_classes_however_its_files_are_reached(emotk):
    emotk("make-demo", "ldc", "real")
    for path in Path("real").rglob("*.sph"):
        path.rename(path.with_suffix(".SPH"))
    Path("link").symlink_to("real")
    run("ldc", "--corpus link --stop-stage 1 --exp e")
    labels = set(Path("e/data/utt2label").read_text().split()[1::2])
    assert labels == {"anger", "sadness", "happiness", "boredom", "neutral"}


@pytest.mark.slow
def test_ldc(emotk):
    tables, text = run_demo("ldc")
    assert sorted(tables) == [1, 2, 3, 4]
    assert "pride (24)" in text
    _, plain, _, warped = map(float, re.findall(r"[\d.]+", tables[2].partition("Overall")[2])[:4])
    assert warped > plain + 5
    counts = [
        result(f"exp/ldc/results/independent-{name}-warped-shared.json")["count"]
        for name in ("prosody", "mfcc")
    ]
    assert abs(counts[0] - counts[1]) < 0.01 * counts[0]
    assert not list(Path("exp/ldc").glob("*dependent/*/warped*"))
    for picture in ("phones", "speakers"):
        assert Path(f"exp/ldc/{picture}.png").stat().st_size > 10_000


def test_the_demonstration_voice_has_the_pitch_that_it_claims():
    speech = speak(
        ["nine", "one", "okay"], Manner(pitch=1.7, melody=2), 8000, np.random.default_rng(0)
    )
    found = F0(F0Settings(tracker="yin")).extract([speech.samples.astype("f4")]).values[:, 0]
    truth = speech.pitch[40::80][: len(found)]
    assert np.mean(np.abs(found - truth) <= 0.03 * truth) > 0.9
