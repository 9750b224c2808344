"""A recipe gives the same results however it is run, stopped and run again."""

import functools
import http.server
import os
import shutil
import signal
import subprocess
import threading
import zipfile
from pathlib import Path

import pytest
import soundfile
from helpers import ROOT, assert_same, values, voice, write
from slurm_cluster import wait_until
from tiny_recipes import FEW_GAUSSIANS, made, run

NEIBERG = f"--system neiberg {FEW_GAUSSIANS}"
RECIPE = f"'{ROOT}/recipes/emodb/run.sh' {NEIBERG}"
# As Kaldi's runners do, it parses the command again, and passes on nothing but PATH.
SITE_RUNNER = """#!/bin/bash
while [[ $1 == --* ]]; do shift 2; done
last=${1##*:} log=$2; shift 2
for n in $(seq "$last"); do
  line="$*"; env -i PATH=/usr/bin:/bin bash -c ". ./path.sh; ${line//JOB/$n}" > "${log//JOB/$n}" 2>&1 || exit 1
done
"""


pytestmark = pytest.mark.slow


def recipe(options, succeeds=True, **environment):
    return run("emodb", f"{NEIBERG} {options}", succeeds, **environment)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    (folder / "corpus/wav").mkdir(parents=True)
    for number in range(8):
        name = f"0{number // 4}a0{number}{'NW'[number % 2]}a"
        soundfile.write(
            folder / f"corpus/wav/{name}.wav", voice(number, pitch=1 + number % 2), 16000
        )
    recipe(f"--corpus {folder}/corpus --exp {folder}/exp --nj 1")
    return folder


def test_any_runner_folder_and_number_of_jobs(emotk, reference):
    Path(write("utils/run.pl", SITE_RUNNER)).chmod(0o755)
    rows = [
        f"{path};{path.name[:2]};{'anger' if 'W' in path.name else 'neutral'}\r\n"
        for path in reference.rglob("*.wav")
    ]
    write("my $corpus.csv", "File;Speaker;Emotion\r\n" + "".join(sorted(rows, reverse=True)))
    recipe("--corpus 'my $corpus.csv' --exp \"JOB's exp\" --nj 3 --cmd 'utils/run.pl --mem 1G'")
    assert_same("JOB's exp/feats/mfcc.scp", reference / "exp/feats/mfcc.scp", 1e-3)
    assert_same("JOB's exp/scores.tsv", reference / "exp/scores.tsv", 0.01)


def test_slurm_with_em_in_shards(emotk, reference, slurm):
    recipe(
        f"--corpus {reference}/corpus --exp e --nj 2 --split-em true --cmd 'run-jobs --backend slurm'",
        **slurm,
    )
    assert "# Slurm job" in next(Path("e/log").glob("gmms-*-em2.2.log")).read_text()
    assert_same("e/scores.tsv", reference / "exp/scores.tsv", 0.01)
    assert_same("e/folds/1/mfcc/test.tsv", reference / "exp/folds/1/mfcc/test.tsv", 0.01)


def test_a_mishap_in_each_submission_is_reported_and_resumed(emotk, reference, slurm):
    # The jobs of one submission meet the mishap in place of their work.
    write(
        "runner",
        """#!/bin/bash
[[ $4 != log/$SUBMISSION.* ]] || set -- "${@:1:4}" "$MISHAP"
exec run-jobs --backend slurm "$@"
""",
    )
    Path("runner").chmod(0o755)
    options = f"--corpus {reference}/corpus --exp e --nj 2 --cmd ./runner"
    for stage, name, mishap, cause in [
        (1, "folds", "false", "status 1"),
        (1, "features", "scancel $SLURM_ARRAY_JOB_ID; sleep 60", "cancelled"),
        (2, "gmms", "kill -9 $$", "killed"),
    ]:
        script = Path(write(f"{name}.sh", mishap)).absolute()
        script.chmod(0o755)
        environment = slurm | {"SUBMISSION": name, "MISHAP": str(script)}
        message = recipe(f"{options} --stage {stage}", succeeds=False, **environment).stderr
        assert f"log/{name}." in message
        assert cause in message
        assert not Path("e/RESULTS.md").exists()
    assert "stage 3 is unfinished" in recipe(f"{options} --stage 4", succeeds=False).stderr
    recipe(f"{options} --stage 3", **slurm)
    assert_same("e/scores.tsv", reference / "exp/scores.tsv", 0.01)


def test_kill_9_in_each_stage_loses_no_finished_work(emotk, reference):
    options = f"--corpus {reference}/corpus --exp e --nj 2"
    for step in ("split-data", "extract-feats", "map-adapt", "fuse"):
        with subprocess.Popen(
            ["bash", "-c", f"exec {RECIPE} {options}"], start_new_session=True
        ) as process:
            wait_until(lambda: list(Path("e/.stamps").glob(f"{step}.*")), step)  # noqa: B023
            os.killpg(process.pid, signal.SIGKILL)
        assert not Path("e/RESULTS.md").exists()
        if step == "map-adapt":
            finished = {name: time for name, time in made("e").items() if name.startswith("feats")}
    recipe(options)
    assert finished.items() <= made("e").items()
    assert not list(Path("e").rglob("*.partial"))
    assert_same("e/scores.tsv", reference / "exp/scores.tsv", 0.01)


def test_a_rerun_redoes_just_what_is_stale(emotk, reference):
    shutil.copytree(reference / "corpus", "corpus")

    def redone(options=""):
        before = made("e")
        recipe(f"--corpus corpus --exp e --nj 2 {options}")
        return {name for name, time in made("e").items() if before.get(name) != time}

    redone()
    assert redone() == set()
    changed = redone("--pitch-gauss 3")
    assert {"folds/1/pitch/ubm.h5", "scores.tsv"} <= changed
    assert not any("mfcc" in name or "feats" in name for name in changed)
    soundfile.write("corpus/wav/01a07Wa.wav", voice(99), 16000)
    assert {name for name in redone() if "feats/mfcc" in name} == {"feats/mfcc.2.scp.h5"}
    assert (
        values("e/scores.tsv")["01a07Wa"] != values(reference / "exp/scores.tsv")["01a07Wa"]
    ).all()


def test_the_corpus_is_downloaded_once_and_stays_in_its_folder(emotk, reference):
    Path("site").mkdir()
    with zipfile.ZipFile("site/emodb.zip", "w") as archive:
        for path in (reference / "corpus/wav").iterdir():
            archive.write(path, f"emodb/wav/{path.name}")
        archive.writestr("../../outside", "")
    write("site/cut.zip", Path("site/emodb.zip").read_bytes()[:5000])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="site")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        options = f"--exp e --stop-stage 1 --url http://127.0.0.1:{server.server_port}"
        try:
            assert "cannot download" in recipe(f"{options}/gone.zip", False, no_proxy="*").stderr
            assert "whole zip" in recipe(f"{options}/cut.zip", False, no_proxy="*").stderr
            recipe(f"{options}/emodb.zip", no_proxy="*")
            Path("site/emodb.zip").unlink()
            assert "cannot download" in recipe(f"{options}/gone.zip", False, no_proxy="*").stderr
            recipe(f"{options}/emodb.zip", no_proxy="*")
        finally:
            server.shutdown()
    assert Path("e/data/utt2label").read_text() == (reference / "exp/data/utt2label").read_text()
    assert [each.parts[:2] for each in Path().rglob("outside")] == [("e", "download")]


def test_a_later_stage_refuses_another_corpus_or_options_and_keeps_the_results(emotk, reference):
    shutil.copytree(reference / "corpus", "other")
    options = f"--exp {reference}/exp --stage 4"
    assert "--corpus" in recipe(f"{options} --corpus other", False).stderr
    assert "3 did not run with --num-gauss 8" in recipe(f"{options} --num-gauss 8", False).stderr
    assert "did not run with --" in run("emodb", options, False).stderr
    assert (reference / "exp/RESULTS.md").exists()


def test_a_failure_in_stage_1_leaves_no_results_that_pass_for_its_own(emotk, reference):
    shutil.copytree(reference / "exp", "e", symlinks=True)
    recipe(f"--exp e --corpus {write('bad.csv', 'path,label')}", False)
    for name in ("RESULTS.md", "report.html", "scores.tsv", "model.h5"):
        assert not Path("e", name).exists()
        assert Path("e/previous", name).read_bytes() == (reference / "exp" / name).read_bytes()
