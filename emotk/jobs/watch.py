"""Follow a Slurm job array until the outcome of every task is known.

There are two sources. A task ends by writing an empty file, `INDEX.STATUS`; these are cheap, and
are polled often. Slurm's controller is asked seldom. It knows why a task failed, whether it will
run again, and what became of a task that could write no file.
"""

import logging
import math
import os
import re
import signal
import time
from pathlib import Path

from emotk.errors import EmotkError
from emotk.jobs import squeue
from emotk.jobs.batch import describe_status

logger = logging.getLogger(__name__)

# The least and most seconds between polls. In between, they grow with the time waited.
_FOLDER_PAUSE = (0.05, 2.0)
_SQUEUE_PAUSE = (2.0, 30.0)
_FINAL_STATE_PAUSE = (0.1, 10.0)
# How long to wait for the controller's final states once every task has left a file, by whether
# all succeeded. A task that failed may yet be requeued.
_FINAL_STATE_SECONDS = {True: 5.0, False: 60.0}
# NFS may hide a new file for 60 s.
_FILE_DELAY_SECONDS = 90.0
_OUTAGE_SECONDS = 900.0
_QUIET_SECONDS = 30.0

OUT_OF_MEMORY = "ran out of memory (raise --mem)"
_CAUSES = {
    "CANCELLED": "was cancelled",
    "TIMEOUT": "ran out of time (raise --time)",
    "DEADLINE": "missed its deadline",
    "OUT_OF_MEMORY": OUT_OF_MEMORY,
    "NODE_FAIL": "was lost with its node",
    "BOOT_FAIL": "got a node that did not boot",
    "PREEMPTED": "was preempted",
}
_FORGOTTEN = "FORGOTTEN"
_ENDED = {*_CAUSES, "COMPLETED", "FAILED", _FORGOTTEN}


def _pause(limits: tuple[float, float], waited: float) -> float:
    return min(max(limits[0], waited), limits[1])


class Watch:
    """Tasks 1 to `count` of job `array`, which leave their files in `folder`."""

    def __init__(self, array: str, cluster: str, count: int, folder: Path) -> None:
        self._array, self._cluster, self._folder = array, cluster, folder
        self._tasks = dict.fromkeys(range(1, count + 1), squeue.Task("PENDING"))
        self._statuses: dict[int, int] = {}
        self._started = self._asked = self._answered = time.monotonic()
        self._reasons_logged: set[str] = set()

    def wait(self) -> dict[int, str]:
        """Give the cause of each failure by task index."""
        self._wait_for_the_end()
        self._wait_for_late_files()
        return {index: cause for index in self._tasks if (cause := self._cause(index))}

    def _wait_for_the_end(self) -> None:
        all_left_files = math.inf
        while any(task.state not in _ENDED for task in self._tasks.values()):
            now = time.monotonic()
            self._read_statuses()
            if len(self._statuses) == len(self._tasks):
                all_left_files = min(all_left_files, now)
                overdue = _FINAL_STATE_SECONDS[not any(self._statuses.values())]
                if now - all_left_files > overdue:
                    return
                pause = _pause(_FINAL_STATE_PAUSE, (now - all_left_files) / 2)
                nap = _FOLDER_PAUSE[0]
            else:
                all_left_files = math.inf
                pause = _pause(_SQUEUE_PAUSE, (now - self._started) / 4)
                nap = _pause(_FOLDER_PAUSE, (now - self._started) / 50)
            if now - self._asked >= pause:
                self._ask_controller()
            else:
                time.sleep(nap)

    def _wait_for_late_files(self) -> None:
        """A task's file is also the sign that what it wrote has reached this machine."""
        began = time.monotonic()
        expected = {
            index for index, task in self._tasks.items() if task.state in ("COMPLETED", _FORGOTTEN)
        }
        self._read_statuses()
        while not all(map(self._has_final_status, expected)):
            waited = time.monotonic() - began
            if waited > _FILE_DELAY_SECONDS:
                return
            time.sleep(_pause(_FOLDER_PAUSE, waited / 10))
            self._read_statuses()

    def _has_final_status(self, index: int) -> bool:
        if self._tasks[index].state == "COMPLETED":
            return self._statuses.get(index) == 0
        return index in self._statuses

    def _read_statuses(self) -> None:
        # A change to the folder makes an NFS client drop its cached listing.
        os.utime(self._folder)
        found = (re.fullmatch(r"(\d+)\.(\d+)", file.name) for file in self._folder.iterdir())
        self._statuses = {int(match[1]): int(match[2]) for match in found if match}

    def _ask_controller(self) -> None:
        try:
            listed = squeue.list_tasks(self._array, self._cluster)
        except squeue.Unanswered as error:
            self._asked = time.monotonic()
            if self._asked - self._answered > _OUTAGE_SECONDS:
                raise EmotkError(
                    f"squeue has failed for {_OUTAGE_SECONDS:g} s ({error}), so the state of "
                    f"Slurm job {self._array} is unknown. Run again when Slurm is back."
                ) from None
            self._log_once(f"squeue failed, and will be tried again: {error}")
            return
        self._asked = time.monotonic()
        unlisted = [
            index
            for index, task in self._tasks.items()
            if index not in listed and task.state not in _ENDED
        ]
        if unlisted:
            # Slurm lists a task that ran for MinJobAge seconds more (0 is for ever), but drops at
            # once one that is cancelled while it waits.
            kept = squeue.site_setting("MinJobAge")
            too_soon = kept is not None and (kept == 0 or self._asked - self._answered < kept)
            for index in unlisted:
                cancelled = too_soon and index not in self._statuses
                self._tasks[index] = squeue.Task("CANCELLED" if cancelled else _FORGOTTEN)
        self._answered = self._asked
        for index in listed.keys() & self._tasks.keys():
            self._tasks[index] = listed[index]
            if listed[index].state == "PENDING":
                # The task was requeued, and its file tells of the last attempt.
                if self._statuses.get(index):
                    (self._folder / f"{index}.{self._statuses[index]}").unlink(missing_ok=True)
                if listed[index].reason != "JobArrayTaskLimit":
                    self._log_once(f"Slurm job {self._array} is waiting: {listed[index].reason}")

    def _log_once(self, reason: str) -> None:
        """Explain a long wait, once for each reason."""
        if reason not in self._reasons_logged and self._asked - self._started > _QUIET_SECONDS:
            self._reasons_logged.add(reason)
            logger.info("%s", reason)

    def _cause(self, index: int) -> str:
        """Why a task failed. Empty only if it wrote status 0, and Slurm reports no failure."""
        task, status = self._tasks[index], self._statuses.get(index)
        if task.state in _CAUSES:
            return _CAUSES[task.state]
        if status:
            return describe_status(status)
        if task.state == "FAILED":
            if task.signal == signal.SIGKILL:
                return describe_status(-signal.SIGKILL)
            return f"failed and left no exit status (Slurm's reason: {task.reason})"
        if status is None:
            return "ended without a trace (is the log's folder shared with the nodes?)"
        return ""
