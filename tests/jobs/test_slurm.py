"""The Slurm back end, on real Slurm."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from slurm_cluster import MAX_ARRAY_SIZE, started, text_of, wait_until

from emotk.jobs import watch

CMD = ["run-jobs", "--backend", "slurm"]


@pytest.fixture(autouse=True)
def on_cluster(slurm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in slurm.items():
        monkeypatch.setenv(name, value)


def start(words):
    return started(*CMD, *words.split())


@pytest.mark.slow
def test_options_reach_slurm(emotk, monkeypatch):
    monkeypatch.setenv("EMOTK_NUM_THREADS", "7")
    monkeypatch.setenv("SQUEUE_PARTITION", "main")
    options = "--mem 1G --num-threads 2 --partition other --account lab --time 1:30:00 IDX=500:501"
    job = "log/mfcc.IDX.log scontrol show job ${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    more = ["--max-jobs-run=1", "--mem=300M", "--sbatch-option", "--comment=a 'b'"]
    emotk(*CMD, *options.split(), *more, *job.split(), ";", "echo", "told=$EMOTK_NUM_THREADS")
    log = Path("log/mfcc.501.log").read_text()
    expected = (
        "MinMemoryCPU=300M CPUs/Task=2 Partition=other Account=lab TimeLimit=01:30:00 "
        "ArrayTaskThrottle=1 ArrayTaskId=2 JobName=mfcc.IDX told=2"
    )
    assert set(expected.split()) <= set(log.split())
    assert "Comment=a 'b'" in log


@pytest.mark.slow
def test_one_running_and_one_waiting_task_are_cancelled():
    job = "echo $SLURM_ARRAY_JOB_ID > id ; [ IDX = 3 ] || sleep 300"
    with start(f"--max-jobs-run 1 IDX=1:3 IDX.log {job}") as run:
        array = text_of("id")
        subprocess.run(["scancel", f"{array}_2"], check=True)
        subprocess.run(["scancel", f"{array}_1"], check=True)
        message = run.communicate(timeout=60)[1]
    assert run.returncode == 1
    assert "2 of 3 jobs failed: IDX=1, IDX=2 were cancelled." in message
    assert re.search(r"JOB \d+ ON node CANCELLED", message)
    assert "# Ended (code 0)" in Path("3.log").read_text()


@pytest.mark.slow
def test_an_old_log_does_not_pass_for_a_job_that_never_ran():
    Path("held.log").write_text("# Ended (code 0) at noon\n")
    with start("--sbatch-option=--hold held.log true") as run:
        wait_until(lambda: subprocess.check_output(["squeue", "-h", "-n", "held"]), "the job")
        subprocess.run(["scancel", "--name=held"], check=True)
        assert "the job was cancelled" in run.communicate(timeout=60)[1]
    assert run.returncode == 1
    assert Path("held.log").read_text() == "# Slurm: the job was cancelled\n"


@pytest.mark.slow
def test_out_of_memory():
    Path("hog.py").write_text("import time\nhog = b'x' * 200_000_000\ntime.sleep(50)\n")
    with start("--mem 50M x.log python hog.py") as run:
        assert "the job ran out of memory (raise --mem)" in run.communicate(timeout=60)[1]
    assert run.returncode == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (f"JOB=1:{MAX_ARRAY_SIZE}", f"at most {MAX_ARRAY_SIZE - 1} jobs in an array"),
        ("--partition absent", "invalid partition specified: absent"),
        ("--gpu 1", "Invalid generic resource"),
        ("--sbatch-option qos", "--sbatch-option is 'qos'"),
    ],
)
def test_refusals(emotk, options, message):
    assert message in emotk.fails(*CMD, *options.split(), "JOB.log", "true")
    assert not list(Path().glob(".slurm*"))


@pytest.mark.slow
def test_jobs_succeed_while_squeue_is_down(emotk, tmp_path, monkeypatch):
    Path("squeue").write_text("#!/bin/sh\necho Socket timed out >&2; echo >> asked; exit 1\n")
    Path("squeue").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setitem(watch._FINAL_STATE_SECONDS, True, 0.5)
    emotk(*CMD, "JOB=1:2", "JOB.log", "echo", "JOB", ">", "out.JOB")
    assert Path("asked").exists()
    assert Path("out.2").read_text() == "2\n"
