"""The steps that a recipe queues, and the scripts in which they reach a job runner."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from emotk.errors import EmotkError

QueuedStep = list[str]
"""The arguments of run-step."""
AND = "&&"
"""Joins the commands of a step that has several."""
Job = list[QueuedStep]
"""Steps that run in order."""


@dataclass(frozen=True)
class Submission:
    """Jobs that may run side by side."""

    name: str
    jobs: list[Job]
    is_local: bool = False
    """Whether they take less time than a scheduler would to start them."""


def read_queue(path: Path) -> list[Job]:
    """Read what steps/jobs.sh wrote: each step's number of words, then its words, each ended by a
    zero byte. A step of no words begins the next job."""
    fields = iter(os.fsdecode(path.read_bytes()).split("\0")[:-1])
    jobs: list[Job] = [[]]
    for count in fields:
        step = list(islice(fields, int(count)))
        if not step:
            jobs.append([])
        elif step[0] == AND and jobs[-1]:
            jobs[-1][-1] += step
        else:
            jobs[-1].append(step[step[0] == AND :])
    return [job for job in jobs if job]


def write_script(path: Path, jobs: Sequence[Job]) -> None:
    """Write a script that bash can run too, with a blank line between jobs."""
    blocks = ["".join(f"run-step {shlex.join(step)}\n" for step in job) for job in jobs]
    path.write_bytes(os.fsencode("\n".join(blocks)))


def read_script(path: Path) -> Iterator[QueuedStep]:
    text = ""
    for line in os.fsdecode(path.read_bytes()).split("\n"):
        text += f"{line}\n"
        try:
            words = shlex.split(text, comments=True)
        except ValueError:
            continue  # a quotation goes on in the next line
        if words[:1] not in ([], ["run-step"]):
            break
        text = ""
        if words:
            yield words[1:]
    if text:
        raise EmotkError(f"{path} must hold only run-step commands, but has {text[:60]!r}.")
