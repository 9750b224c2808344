"""What is too slow or too rare for real Slurm, with a scripted controller and clock."""

import logging

import pytest

from emotk.errors import EmotkError
from emotk.jobs import squeue, watch


class Scene:
    """One task. Its timelines map a time to the state from then on, or to a file that appears."""

    def __init__(self, folder):
        self.folder, self.now, self.questions = folder, 0.0, 0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 10_000, "the wait never ends"
        for when in [when for when in self.files if when <= self.now]:
            for old in self.folder.iterdir():
                old.unlink()
            (self.folder / self.files.pop(when)).touch()

    def ask(self, program, *_):
        if program == "scontrol":
            return "MinJobAge               = 300 sec\n"
        self.questions += 1
        state = self.states[max(when for when in self.states if when <= self.now)]
        if state == "down":
            raise squeue.Unanswered("slurm_load_jobs error: Socket timed out")
        if state == "gone":
            raise squeue.Unanswered("slurm_load_jobs error: Invalid job id specified")
        return f"1                   {state:20}0                   Priority      \n"

    def play(self, states, files):
        self.states, self.files = {0: "RUNNING"} | states, dict(files)
        return watch.Watch("7", "", 1, self.folder).wait().get(1, "success")


@pytest.fixture
def scene(tmp_path, monkeypatch):
    made = Scene(tmp_path)
    monkeypatch.setattr(watch, "time", made)
    monkeypatch.setattr(squeue, "_ask", made.ask)
    return made


@pytest.mark.parametrize(
    ("states", "files", "verdict"),
    [
        pytest.param({60: "COMPLETING", 90: "TIMEOUT"}, {60: "1.143"}, "ran out of time"),
        pytest.param({9: "OUT_OF_MEMORY"}, {9: "1.137"}, "ran out of memory"),
        pytest.param({9: "OUT_OF_MEMORY"}, {9: "1.0"}, "ran out of memory", id="in a child"),
        pytest.param({9: "NODE_FAIL"}, {}, "was lost with its node"),
        pytest.param({9: "FAILED"}, {}, "failed and left no exit status"),
        pytest.param({9: "COMPLETED"}, {70: "1.0"}, "success", id="slow file system"),
        pytest.param({9: "COMPLETED"}, {}, "ended without a trace", id="folder not shared"),
        pytest.param({9: "COMPLETING"}, {9: "1.0"}, "success", id="stuck epilogue"),
        pytest.param({5: "down", 400: "RUNNING", 500: "COMPLETED"}, {500: "1.0"}, "success"),
        pytest.param({5: "down"}, {50: "1.3"}, "failed with exit status 3"),
        pytest.param({5: "down", 400: "gone"}, {450: "1.0"}, "success", id="forgotten"),
        pytest.param({5: "down", 400: "gone"}, {}, "ended without a trace"),
        pytest.param({0: "PENDING", 50: "gone"}, {}, "was cancelled"),
        pytest.param(
            {9: "COMPLETING", 12: "PENDING", 200: "RUNNING", 400: "COMPLETED"},
            {9: "1.143", 400: "1.0"},
            "success",
            id="requeued",
        ),
    ],
)
def test_verdicts(scene, states, files, verdict):
    assert scene.play(states, files).startswith(verdict)


@pytest.mark.parametrize(("code", "signal"), [("9", 9), ("0:9", 9), ("2304", 0), ("9:0", 0)])
def test_both_forms_of_exit_code(monkeypatch, code, signal):
    monkeypatch.setattr(squeue, "_ask", lambda *_: f"1     FAILED    {code:20}JobLaunchFailure \n")
    assert squeue.list_tasks("7", "") == {1: squeue.Task("FAILED", "JobLaunchFailure", signal)}


def test_an_hour_of_waiting_asks_little_and_ends_promptly(scene, caplog):
    caplog.set_level(logging.INFO, "emotk")
    states = {0: "PENDING", 1000: "RUNNING", 3600: "COMPLETED"}
    assert scene.play(states, {3600: "1.0"}) == "success"
    assert scene.questions < 140
    assert scene.now < 3602.5
    assert caplog.messages == ["Slurm job 7 is waiting: Priority"]


def test_a_controller_that_stays_down_ends_the_wait(scene):
    with pytest.raises(EmotkError, match=r"squeue has failed for 900 s .*Socket timed out"):
        scene.play({5: "down"}, {})
