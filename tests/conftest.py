import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from slurm_cluster import slurm  # noqa: F401

from emotk import cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.register_profile("fuzz", deadline=None, max_examples=1000, database=None)
settings.load_profile("seeded")
# A shell's background jobs ignore Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Pipes and recipes under test must find the commands of this environment.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def pytest_addoption(parser):
    parser.addoption("--write-skipped", metavar="FILE", help="List the tests that skipped.")
    parser.addoption("--fail-on-skip", action="store_true", help="Fail if any test skips.")
    parser.addoption("--allow-skip", metavar="TEXT", help="But not one whose reason holds TEXT.")


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workerinput"):  # only the controller hears of every test
        return
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    skipped = {each.nodeid: str(each.longrepr) for each in reporter.stats.get("skipped", ())}
    if config.option.write_skipped:
        Path(config.option.write_skipped).write_text("".join(f"{each}\n" for each in skipped))
    allowed = config.option.allow_skip
    if config.option.fail_on_skip and any(
        not allowed or allowed not in why for why in skipped.values()
    ):
        reporter.write_line("\nFAILED: with --fail-on-skip, no test may skip.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("EMOTK_TEST_DATA")
    if not folder:
        pytest.skip("EMOTK_TEST_DATA does not name a folder of real recordings")
    return Path(folder).resolve()


@dataclass
class Outcome:
    out: str
    err: str


class Commands:
    """Runs commands in this process: `emotk(...)` must succeed, `emotk.fails(...)` must not."""

    def __init__(self, capture):
        self._capture = capture

    def _run(self, name, arguments):
        self._capture.readouterr()
        status = cli.run(name, [str(each) for each in arguments])
        return status, Outcome(*self._capture.readouterr())

    def __call__(self, name, *arguments):
        status, outcome = self._run(name, arguments)
        assert status == 0, outcome.err
        return outcome

    def fails(self, name, *arguments):
        """Give the error message, which must be one or two lines. A result's table may follow."""
        status, outcome = self._run(name, arguments)
        assert status != 0, outcome.err
        message = outcome.err.partition(f"{name}: error: ")[2]
        assert 1 <= len(message.partition("Cross-validated recall")[0].splitlines()) <= 2, (
            outcome.err
        )
        return message


@pytest.fixture
def emotk(capfd, tmp_path, monkeypatch):
    """The commands, run in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    return Commands(capfd)
