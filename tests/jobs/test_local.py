from pathlib import Path

import pytest

from emotk.jobs import local
from emotk.jobs.batch import Resources


@pytest.mark.parametrize(
    ("jobs", "threads", "most", "expected"),
    [
        (1, None, None, (1, 8)),
        (3, None, None, (3, 2)),
        (20, None, None, (8, 1)),
        (20, None, 2, (2, 4)),
        (20, None, 50, (8, 1)),
        (20, 3, None, (2, 3)),
        (1, 3, None, (1, 3)),
        (20, 16, None, (1, 8)),
    ],
)
def test_eight_cores_are_shared(jobs, threads, most, expected):
    assert local.share_cores(8, jobs, Resources(threads=threads, most_at_once=most)) == expected


def test_jobs_run_together_and_are_told_their_share(emotk, monkeypatch):
    monkeypatch.setattr(local, "available_cores", lambda: 6)
    # Each waits for the other's file, so they end only if they run at the same time.
    Path("meet.sh").write_text("echo $EMOTK_NUM_THREADS > $1; until [ -f $((3 - $1)) ]; do :; done")
    emotk("run-jobs", "JOB=1:2", "JOB.log", "timeout", "30", "bash", "meet.sh", "JOB")
    assert Path("1").read_text() == Path("2").read_text() == "3\n"


def test_the_smallest_limit_holds_and_cluster_options_are_ignored(emotk):
    options = "--max-jobs-run 1 --mem 2G --gpu 1 --partition p --account a --time 5 JOB=1:3"
    more = "--sbatch-option --qos=long --max-jobs-run 9"
    job = "echo JOB >> order ; sleep 0.05 ; echo JOB >> order"
    emotk("run-jobs", *f"{options} {more} JOB.log {job}".split())
    assert Path("order").read_text().split() == list("112233")


def test_options_come_from_a_config_file(emotk):
    Path("conf").write_text("--num-threads=1\n")
    emotk("run-jobs", "--config", "conf", "x.log", "echo", "$EMOTK_NUM_THREADS", "--config", ">o")
    assert Path("o").read_text() == "1 --config\n"


def test_a_command_longer_than_one_argument_may_be(emotk):
    emotk("run-jobs", "x.log", "echo", *["word"] * 30_000, "|", "wc", "-w", ">", "count")
    assert int(Path("count").read_text()) == 30_000


def test_bashrc_is_not_read(emotk, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SHLVL", raising=False)
    Path(".bashrc").write_text("export FROM_BASHRC=yes\n")
    emotk("run-jobs", "x.log", "echo", "${FROM_BASHRC:-no}", ">", "out")
    assert Path("out").read_text() == "no\n"
