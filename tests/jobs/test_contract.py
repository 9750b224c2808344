"""Kaldi's $cmd contract, which both back ends keep."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from slurm_cluster import started, text_of, wait_until


@pytest.fixture(params=["local", "slurm"])
def cmd(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if request.param == "slurm":
        for name, value in request.getfixturevalue("slurm").items():
            monkeypatch.setenv(name, value)
    return ["run-jobs", "--backend", request.param]


def call(*words):
    return subprocess.run(words, capture_output=True, text=True, timeout=120)


def output(log):
    return [line for line in Path(log).read_text().splitlines() if not line.startswith("#")]


def alive(pid):
    state = call("ps", "-o", "stat=", "-p", str(pid)).stdout.strip()
    return bool(state) and not state.startswith("Z")


def pid_in(name):
    return int(text_of(name))


@pytest.mark.slow
def test_numbers_quoting_pipes_path_sh_and_the_log(cmd):
    Path("path.sh").write_text("export FROM_PATH_SH=yes\n[ -f absent ] && . absent\n")
    words = ["printf", r"'%s\n'", "aJOBbJOB", "a  $FROM_PATH_SH", 'b "$x"', "", "--help", "--mem"]
    done = call(*cmd, "--mem", "1G", "JOB=9:10", "--gpu=0", "log/JOB/x.log", *words, "|", "cat")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert output("log/10/x.log") == ["a10b10", "a  yes", 'b "$x"', "", "--help", "--mem"]
    lines = Path("log/9/x.log").read_text().splitlines()
    assert lines[0] == r"""# printf '%s\n' a9b9 "a  $FROM_PATH_SH" 'b "$x"' "" --help --mem | cat"""
    assert lines[1].startswith("# Started at ")
    assert re.fullmatch(r"# Accounting: time=\d+ threads=\d+", lines[-2])
    assert re.fullmatch(r"# Ended \(code 0\) at .+, elapsed time \d+ seconds", lines[-1])
    assert sorted(map(str, Path("log").rglob("*"))) == [
        "log/10",
        "log/10/x.log",
        "log/9",
        "log/9/x.log",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a %j 'b' \"c\" $x é &", "back\\slash %a"])
def test_odd_paths(cmd, name, monkeypatch):
    Path(name).mkdir()
    monkeypatch.chdir(name)
    assert call(*cmd, "N=3", f"{name}/N.log", "echo", "N", "JOB", ">", "out").returncode == 0
    assert Path("out").read_text() == "3 JOB\n"
    assert "# Ended (code 0)" in Path(name, "3.log").read_text()


@pytest.mark.slow
def test_a_failure_in_the_first_half_of_a_pipe_is_named_and_spares_other_jobs(cmd):
    Path("1").write_text("one\n")
    Path("3").write_text("three\n")
    Path("2.log").write_text("stale\n# Ended (code 0) at noon\n")
    done = call(*cmd, "JOB=1:3", "JOB.log", "LC_ALL=C", "cat", "JOB", "|", "cat")
    assert done.returncode == 1
    assert "1 of 3 jobs failed: JOB=2 failed with exit status 1." in done.stderr
    assert "The end of 2.log:" in done.stderr
    assert "cat: 2: No such file or directory" in done.stderr
    assert "stale" not in done.stderr
    assert output("3.log") == ["three"]


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["$$", "$!"], ids=["shell", "command"])
def test_a_killed_job_is_reported_and_leaves_nothing(cmd, victim):
    job = f"sleep 300 & echo $! > sleeper ; echo {victim} > victim ; wait $!"
    with started(*cmd, "x.log", *job.split()) as run:
        os.kill(pid_in("victim"), signal.SIGKILL)
        assert "the job was killed by SIGKILL" in run.communicate(timeout=60)[1]
    assert run.returncode == 1
    if "slurm" in cmd and victim == "$$":
        # Slurm finds a dead job's processes by cgroup, which the test cluster does without.
        with suppress(ProcessLookupError):
            os.kill(pid_in("sleeper"), signal.SIGKILL)
    else:
        wait_until(lambda: not alive(pid_in("sleeper")), "the command to end", 20)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_job_outlives_the_call(cmd, number):
    # The second sleeper has a process group of its own. Here it ignores SIGTERM too; on a
    # cluster, killing what does so is Slurm's work.
    stubborn = "" if "slurm" in cmd else "trap '' TERM;"
    Path("job.sh").write_text(
        "sleep 300 & echo $! > plain.$1\n"
        f"set -m; ({stubborn} exec sleep 300) & echo $! > stubborn.$1; wait"
    )
    with started(*cmd, "--max-jobs-run", "1", "JOB=1:2", "JOB.log", "bash", "job.sh", "JOB") as run:
        pids = [pid_in("plain.1"), pid_in("stubborn.1")]
        os.killpg(run.pid, number)
        assert run.communicate(timeout=60)[1] == ""
    assert run.returncode == (-number if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: not any(map(alive, pids)), "the jobs to end", 20)
    assert not Path("plain.2").exists()
    assert not list(Path().glob(".slurm*"))


@pytest.mark.slow
def test_a_stopped_job_can_tidy_up_and_has_failed(cmd):
    Path("job.sh").write_text(
        "trap 'sleep 0.3; echo tidied; exit 0' TERM; echo $$ > ready; sleep 300 & wait"
    )
    with started(*cmd, "x.log", "bash", "job.sh") as run:
        pid_in("ready")
        run.terminate()
        run.communicate(timeout=60)
    assert "tidied" in output("x.log")
    assert "# Ended (code 143)" in Path("x.log").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("JOB=0:2 JOB.log true", "JOB=0:2 must count up from 1"),
        ("JOB=3:2 JOB.log true", "JOB=3:2 must count up from 1"),
        ("JOB=1:999999999 JOB.log true", "at most 100,000 jobs"),
        ("JOB=1: JOB.log true", "'JOB=1:' is not a range"),
        ("JOB=1:2 x.log true", "2 jobs would all write to x.log"),
        ("JOB=1:2 JOB.log", "a log and a command are needed"),
        ("--num-threads 0 x.log true", "--num-threads"),
        ("JOB=1:2 --memory 2G JOB.log true", "--memory"),
        (". true", ".: Is a directory"),
    ],
)
def test_bad_calls(emotk, words, message):
    assert message in emotk.fails("run-jobs", *words.split())


def test_numpy_is_not_imported():
    code = "import sys, emotk.cli.run_jobs, emotk.jobs.local, emotk.jobs.slurm; print(*sys.modules)"
    modules = call(sys.executable, "-c", code).stdout.split()
    assert "click" in modules
    assert "numpy" not in modules
