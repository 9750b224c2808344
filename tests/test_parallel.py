import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import assert_same, write_voices

from emotk.errors import EmotkError
from emotk.parallel import ordered_map

both_ways = pytest.mark.parametrize("forks", [False, True])


@pytest.mark.slow
@both_ways
def test_results_keep_their_order_and_few_items_are_read_ahead(forks):
    taken = []

    def work(number):
        time.sleep(0.05 * (number == 0))
        return bytes(100_000 * number)

    results = ordered_map(work, (taken.append(n) or n for n in range(50)), 3, forks=forks)
    assert next(results) == b"" and len(taken) < 20
    assert list(map(len, results)) == [100_000 * number for number in range(1, 50)]


@both_ways
def test_an_error_comes_in_its_turn(forks):
    def work(number):
        if number == 3:
            raise EmotkError("three")
        return number

    results = ordered_map(work, range(9), 2, forks=forks)
    assert [next(results) for _ in range(3)] == [0, 1, 2]
    with pytest.raises(EmotkError, match="three"):
        next(results)


def test_a_killed_worker_is_an_error():
    def work(number):
        return os.kill(os.getpid(), signal.SIGKILL) if number == 3 else number

    with pytest.raises(EmotkError, match="killed"):
        list(ordered_map(work, range(9), 2, forks=True))


def test_workers_end_when_their_parent_is_killed():
    program = (
        "import itertools, os; from emotk.parallel import ordered_map\n"
        "for pid in ordered_map(lambda _: os.getpid(), itertools.count(), 2, forks=True): print(pid)"
    )
    with subprocess.Popen([sys.executable, "-uc", program], stdout=subprocess.PIPE) as parent:
        workers = set()
        while len(workers) < 2:
            workers.add(parent.stdout.readline())
        parent.kill()
        # The pipe ends only once every worker has let go of it.
        parent.communicate(timeout=60)
    assert parent.returncode == -signal.SIGKILL


def test_workers_run_a_recordings_command_once_and_change_nothing(emotk):
    write_voices(count=1)
    Path("data/utt2spk").unlink()
    Path("data/wav.scp").write_text("r echo >> calls; cat data/u0.wav |\n")
    Path("data/segments").write_text(
        "".join(f"s{n} r {n / 50} {n / 50 + 0.3}\n" for n in range(20))
    )
    for threads in (1, 3):
        emotk("extract-feats", "--num-threads", threads, "data", f"{threads}.h5")
    assert_same("1.h5", "3.h5")
    assert Path("calls").read_text() == "\n\n"
