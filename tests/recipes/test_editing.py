"""What a Kaldi user does to a copy of a recipe works, and stays resumable."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from helpers import ROOT, shell, write, write_voices
from tiny_recipes import FEW_GAUSSIANS, made, refusal, run, write_corpus


def edit(path, *changes):
    text = Path(path).read_text()
    for old, new in changes:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    Path(path).write_text(text)


@pytest.mark.slow
def test_a_new_variable_a_new_stream_and_another_program(emotk):
    emotk("copy-recipe", "isl", "mine")
    pitch = '    step extract-feats --type pitch --tracker amdf "$shard" "feats/pitch.$n.scp"\n'
    edit(
        "mine/isl/run.sh",
        ("num_iters=10 ", "order=2\nnum_iters=10 "),
        ("--order 3", '--order "$order"'),
        ("streams=(mfcc pitch)", "streams=(mfcc pitch voice)"),
        (pitch, f'{pitch}step extract-feats --type voice "$shard" "feats/voice.$n.scp"\n'),
        ("  submit ngrams\n", "  step sort -o sorted-text -k2 data/text\n  submit ngrams\n"),
    )
    options = f"--corpus {write_corpus('c', speakers=6)} --nj 1 {FEW_GAUSSIANS}"
    assert "| voice " in run("mine/isl/run.sh", options).stdout.partition("Table 6")[2]
    assert "--order 2" in emotk("show-info", "exp/isl/sets/1/ngram/model.h5").out.replace("=", " ")
    sorted_at = Path("exp/isl/sorted-text").stat().st_mtime_ns
    run("mine/isl/run.sh", f"{options} --order 1 --stage 4 --stop-stage 4")
    assert "--order 1" in emotk("show-info", "exp/isl/sets/1/ngram/model.h5").out.replace("=", " ")
    assert Path("exp/isl/sorted-text").stat().st_mtime_ns == sorted_at


@pytest.mark.slow
@pytest.mark.parametrize(
    "copying",
    [
        "copy-recipe custom mine && mv mine/custom mine/calls",
        f"cp -R '{ROOT}/recipes' mine && cp -R mine/custom mine/calls && "
        "for each in mine/custom/*/*.sh; do echo 'exit 1' >$each; done",
    ],
    ids=["renamed", "beside the original"],
)
def test_one_new_file_in_a_copy_of_custom_is_a_new_stream(emotk, copying):
    assert shell(copying).returncode == 0
    write(
        "mine/calls/conf/melody.sh",
        "\ufefffeatures=(--type pitch)\r\nubm_size=2\r\nstatistics=true",
    )
    options = f"--corpus {write_corpus('c')} --streams melody,voice --folds 2 --augment 0 --nj 1"
    assert "| Without melody " in run("mine/calls/run.sh", options).stdout
    assert "type=pitch" in emotk("show-info", "exp/calls/model.h5").out.replace("type ", "type=")
    assert "\tanger\t" in emotk("predict", "exp/calls/model.h5", "c/u1.wav").out.splitlines()[1]
    assert not list(Path("exp").rglob("*supervectors"))


@pytest.mark.slow
def test_editing_a_streams_file_redoes_just_what_depends_on_it(emotk):
    emotk("copy-recipe", "custom", "mine")
    options = f"--corpus {write_corpus('c', 2)} --streams low,voice --folds none --augment 0 --nj 1"

    def redone():
        before = made("exp/custom")
        run("mine/custom/run.sh", options)
        return {name for name, time in made("exp/custom").items() if before.get(name) != time}

    redone()
    assert redone() == set()
    edit("mine/custom/conf/low.sh", ("ubm_size=64", "ubm_size=4"))
    assert "Run with --stage 2" in refusal("mine/custom/run.sh", f"{options} --stage 4")
    changed = redone()
    assert {"final/ubm-low.h5", "model.h5"} <= changed
    assert not any(name.startswith("feats") for name in changed)
    edit("mine/custom/conf/low.sh", ("--high-freq 600", "--high-freq 500"))
    assert {"feats/low.1.scp.h5", "final/ubm-low.h5", "model.h5"} <= redone()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a", "ubm_size=8", "must set features"),
        ("a", "features=(--type pitch) ubm_size=many", "whole number"),
        ("a", "features=(--type pitch) statistics=yes", "true or false"),
        ("a", "features=(--type pitch)\nubm_szie=8", "sets ubm_szie"),
        ("a", "features=(--type pitch)", "set ubm_size"),
        ("a", 'features="--type pitch"', "to an array"),
        ("train", "features=(--type pitch)", "name is taken"),
    ],
)
def test_a_faulty_stream_is_refused_before_any_work(emotk, name, text, message):
    emotk("copy-recipe", "custom", "mine")
    write(f"mine/custom/conf/{name}.sh", text)
    assert message in refusal("mine/custom/run.sh", f"--corpus . --streams {name}")
    assert not Path("exp").exists()


def test_a_step_that_is_never_submitted_is_an_error(emotk):
    emotk("copy-recipe", "vp", "mine")
    with Path("mine/vp/run.sh").open("a") as script:
        script.write("step touch forgotten\n")
    assert "submit NAME" in refusal("mine/vp/run.sh", "--stop-stage 0")


@pytest.mark.slow
def test_editing_a_source_file_redoes_only_the_steps_that_ran_it(emotk):
    shutil.copytree(ROOT / "emotk", "source/emotk")
    write_voices(count=2)
    write("job.sh", "run-step extract-feats --num-threads 2 data e/f.h5\n")

    def is_redone(source):
        with Path("source/emotk", source).open("a") as file:
            file.write("# edited\n")
        before = made("e")
        done = shell("PYTHONPATH=source emotk run-steps job.sh")
        assert done.returncode == 0, done.stderr
        return made("e") != before

    assert is_redone("features/cepstra.py")
    assert not is_redone("cli/evaluate.py")
    assert not is_redone("models/em.py")
    assert is_redone("features/cepstra.py")
    stamp = next(Path(".stamps").iterdir()).read_text()
    assert "kernels/spectra.py" in stamp  # which only the forked workers loaded


def test_a_second_recipe_joins_the_first_and_keeps_edits(emotk):
    emotk("copy-recipe", "isl", "mine")
    write("mine/cmd.sh", "cmd=run-jobs nj=1\n")
    edit("mine/isl/run.sh", ("num_iters=10 ", "num_iters=5 "))
    assert "kept your own cmd.sh" in emotk("copy-recipe", "emodb", "mine").err
    assert Path("mine/cmd.sh").read_text() == "cmd=run-jobs nj=1\n"
    assert "--system" in run("mine/emodb/run.sh", "--help").stdout
    assert "may be edited" in emotk.fails("copy-recipe", "isl", "mine")
    assert "num_iters=5" in Path("mine/isl/run.sh").read_text()


def test_a_recipe_is_not_mixed_with_another_versions_steps(emotk):
    write("old/steps/jobs.sh", "job() { :; }")
    assert "another version" in emotk.fails("copy-recipe", "isl", "old")


def test_each_step_script_has_help():
    folders = ROOT / "recipes/steps", ROOT / "recipes/custom/local"
    scripts = [each for folder in folders for each in folder.iterdir() if os.access(each, os.X_OK)]
    assert scripts
    for script in scripts:
        assert f"Usage: {script.name}" in run(str(script), "--help").stdout


@pytest.mark.slow
def test_a_recipe_copied_from_the_first_release_still_runs(emotk):
    archive = shell(f"git -C '{ROOT}' archive --output '{Path.cwd()}/old.tar' b922a90 recipes")
    if archive.returncode:
        pytest.skip("the repository's history is not here")
    subprocess.run(["tar", "xf", "old.tar"], check=True)
    run("recipes/custom/run.sh", f"--corpus {write_corpus('c', speakers=2)} --exp e")
    assert "\tanger\t" in emotk("predict", "e/model.h5", "c/u1.wav").out.splitlines()[1]
