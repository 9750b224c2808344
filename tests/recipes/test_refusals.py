"""A recipe refuses, before any work, what would lose files or give a wrong result."""

import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from helpers import ROOT, write
from slurm_cluster import wait_until
from tiny_recipes import refusal, run, write_corpus

from emotk.errors import EmotkError
from emotk.jobs import claims


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--njobs 2", "no option --njobs"),
        ("--nj=0", "--nj is '0'"),
        ("--seed x", "must be a number"),
        ("--system best", "classic|encoder|neiberg"),
        ("--speaker-norm yes", "true|false"),
        ("--seed", "needs a value"),
        ("extra", "'extra' is not an option"),
        ("--test-corpus gone", "does not exist"),
        ("--num-gauss 512", "only for --system neiberg"),
        ("--encoder some/model", "--system encoder"),
        ("--system neiberg --augment 1", "no meaning"),
        ("--augment 0 --noises .", "needs --augment"),
        ("--streams mfcc,encoder", "no stream encoder"),
        ("--vectors .", "NAME=FILE"),
        ("--vectors fused=.", "taken"),
        ("--folds none --by gender", "needs a test"),
        ("--cmd nothing.pl", "not a program"),
    ],
)
def test_bad_and_idle_options(emotk, options, message):
    assert message in refusal("custom", f"--corpus . {options}")
    assert not Path("exp").exists()


@pytest.mark.parametrize("name", ["feats/mfcc.scp", "log/features.1.log", "folds/count"])
def test_a_folder_with_the_users_own_files(emotk, name):
    write(f"mine/{name}", "precious")
    Path("mine/.stamps").mkdir()
    assert "would be overwritten" in refusal("custom", "--corpus . --exp mine")
    assert Path("mine", name).read_text() == "precious"


def test_only_our_own_partial_files_are_removed(emotk):
    theirs, ours = write("e/.x.partial", "precious"), write("e/a/.x.0123456789ab.partial", "")
    run("vp", "--exp e --stop-stage 0")
    assert (Path(theirs).exists(), Path(ours).exists()) == (True, False)


@pytest.mark.slow
def test_a_second_run_is_refused_until_the_first_is_killed(emotk):
    Path(write("stall", "#!/bin/sh\necho $$ > ../stalled; exec sleep 300\n")).chmod(0o755)
    options = f"--corpus {write_corpus('c', 2, 2)} --exp e"
    line = f"exec '{ROOT}/recipes/custom/run.sh' {options} --cmd ./stall"
    with subprocess.Popen(["bash", "-c", line]) as first:
        try:
            wait_until(lambda: Path("stalled").exists(), "the first run to submit")
            assert f"process {first.pid} on" in refusal("custom", options)
        finally:
            first.send_signal(signal.SIGKILL)
        run("custom", f"{options} --stop-stage 0")
    runner = Path("/proc", Path("stalled").read_text().strip())
    wait_until(lambda: not runner.exists(), "the killed run's jobs to stop")


def test_a_claim_from_another_machine_holds_only_while_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "_HEARTBEAT_SECONDS", 0.04)
    monkeypatch.setattr(claims, "_SILENT_SECONDS", 0.3)
    monkeypatch.setattr(claims, "_ATTEMPTS", 1)
    monkeypatch.setattr(claims, "_start_heartbeat", lambda *_: None)
    theirs, stop = tmp_path / "running.7.node.example.ab", threading.Event()

    def beat():
        while not stop.wait(0.01):
            theirs.write_text(f"elsewhere\n1\n{time.monotonic()}\n")

    theirs.touch()
    (beating := threading.Thread(target=beat)).start()
    try:
        with pytest.raises(EmotkError, match=r"process 7 on node\.example"):
            claims.claim_folder(tmp_path, tmp_path, os.getpid())
    finally:
        stop.set()
        beating.join()
    assert [claims.claim_folder(tmp_path, tmp_path, os.getpid())] == list(tmp_path.iterdir())


@pytest.mark.slow
def test_stage_1_checks_columns_and_later_stages_notice_an_edited_corpus(emotk):
    corpus = Path(write_corpus(".", 2, 2))
    options = "--corpus . --augment 0 --folds none --exp e"
    assert "stage 1 is unfinished" in refusal("custom", f"{options} --stage 2")
    assert "--by age:" in refusal("custom", "--corpus . --exp e --by 'Gender, age'")
    corpus.write_text(
        corpus.read_text().replace(",s0,m0,anger", ",s2,m0,anger").replace(",s1,", ",s0,", 1)
    )
    run("custom", f"{options} --stop-stage 1")
    assert "nearly determine the label" in Path("e/cautions").read_text()
    run("custom", f"{options} --stage 2 --stop-stage 1")
    corpus.write_text(corpus.read_text().replace("anger", "fear"))
    assert "changed since. Run with --stage 1" in refusal("custom", f"{options} --stage 2")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "change"), [("c/corpus.csv", "cp c/u0.wav c/u1.wav"), ("c", "rm c/notes/a.txt")]
)
def test_a_later_stage_notices_other_audio_or_a_removed_file(emotk, corpus, change):
    write_corpus("c", 2, 2)
    write("c/notes/a.txt", "a")
    Path("c/notes/loop").symlink_to(".")
    options = f"--corpus {corpus} --augment 0 --folds none --exp e --stop-stage 1"
    run("custom", options)
    run("custom", f"{options} --stage 2")
    subprocess.run(change.split(), check=True)
    assert "Run with --stage 1" in refusal("custom", f"{options} --stage 2")


@pytest.mark.slow
def test_a_test_class_that_training_lacks_is_refused_before_any_features(emotk):
    train = write_corpus("a", 2, 2)
    test = write_corpus("b", 1, 2, first=10, labels=("neutral", "fear"))
    assert "fear" in refusal("custom", f"--corpus a={train} --test-corpus b={test}")
    assert not Path("exp/custom/feats").exists()
