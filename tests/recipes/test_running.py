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
from helpers import ROOT, assert_same, shell, values, voice, write
from slurm_cluster import wait_until

RECIPE = (
    f"'{ROOT}/recipes/emodb/run.sh' --system neiberg --num-gauss 4 --pitch-gauss 2 --num-iters 2"
)
# As Kaldi's runners do, it parses the command again, and passes on nothing but PATH.
SITE_RUNNER = """#!/bin/bash
while [[ $1 == --* ]]; do shift 2; done
last=${1##*:} log=$2; shift 2
for n in $(seq "$last"); do
  line="$*"; env -i PATH=/usr/bin:/bin bash -c ". ./path.sh; ${line//JOB/$n}" > "${log//JOB/$n}" 2>&1 || exit 1
done
"""


def recipe(options, succeeds=True, **environment):
    done = shell(f"{RECIPE} {options}", env=os.environ | environment)
    assert (done.returncode == 0) == succeeds, done.stderr
    return done


def made(exp):
    files = [path for ending in ("h5", "tsv") for path in Path(exp).rglob(f"*.{ending}")]
    return {str(path.relative_to(exp)): path.stat().st_mtime_ns for path in files}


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
    recipe("--corpus 'my $corpus.csv' --exp \"JOB's exp\" --nj 9 --cmd 'utils/run.pl --mem 1G'")
    assert_same("JOB's exp/feats/mfcc.scp", reference / "exp/feats/mfcc.scp")
    assert_same("JOB's exp/scores.tsv", reference / "exp/scores.tsv", 0.01)


def test_slurm_with_em_in_shards(emotk, reference, slurm):
    recipe(
        f"--corpus {reference}/corpus --exp e --nj 2 --split-em true --cmd 'run-jobs --backend slurm'",
        **slurm,
    )
    assert "# Slurm job" in Path("e/log/gmms-em2.2.log").read_text()
    assert_same("e/scores.tsv", reference / "exp/scores.tsv", 0.01)
    assert_same("e/folds/1/mfcc/test.tsv", reference / "exp/folds/1/mfcc/test.tsv", 0.01)


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        ("false", "status 1"),
        ("scancel ${SLURM_ARRAY_JOB_ID}_$1; sleep 60", "cancelled"),
        ("kill -9 $$", "killed"),
    ],
)
def test_a_mishap_in_each_submission_is_reported_and_resumed(
    emotk, reference, slurm, mishap, cause
):
    # The last job of each array meets the mishap, once, in place of its work.
    write(
        "runner",
        f"""#!/bin/bash
if mkdir "{Path.cwd()}/met-$(basename "$6")" 2>/dev/null; then
  sed -i '2i if (($1 == '"${{3##*:}}"')); then {mishap}; fi' "$6"
fi
exec run-jobs --backend slurm "$@"
""",
    )
    Path("runner").chmod(0o755)
    options = f"--corpus {reference}/corpus --exp e --nj 2 --cmd ./runner"
    for stage, name in [(1, "folds"), (1, "features"), (2, "gmms"), (3, "combine")]:
        message = recipe(f"{options} --stage {stage}", succeeds=False, **slurm).stderr
        assert f"log/{name}." in message
        assert cause in message
        assert not Path("e/RESULTS.md").exists()
    recipe(f"{options} --stage 3", **slurm)
    assert_same("e/scores.tsv", reference / "exp/scores.tsv", 0.01)


def test_kill_9_in_each_stage_loses_no_finished_work(emotk, reference):
    options = f"--corpus {reference}/corpus --exp e --nj 2"
    for step in ("split-data", "extract-feats", "map-adapt", "fuse", "copy-table"):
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
    assert {name for name in redone() if "feats/mfcc" in name} == {"feats/mfcc.2.h5"}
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
            recipe(f"{options}/gone.zip", no_proxy="*")
        finally:
            server.shutdown()
    assert Path("e/data/utt2label").read_text() == (reference / "exp/data/utt2label").read_text()
    assert [str(each) for each in Path().rglob("outside")] == ["e/download/outside"]


def test_bad_options_and_folders_in_use_are_refused(emotk):
    assert "no option --njobs" in recipe("--njobs 2", False).stderr
    assert "--nj is '0'" in recipe("--nj=0", False).stderr
    write("mine/data/wav.scp", "precious")
    assert "would be overwritten" in recipe("--corpus mine/data --exp mine", False).stderr
