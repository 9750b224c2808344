"""Kaldi's `$cmd` contract: what a call means, the script that a job runs, and its log."""

import os
import re
import shlex
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from emotk.errors import EmotkError, counted, excerpt, some

JOB_RANGE = re.compile(r"([A-Za-z_]\w*)=(\d{1,9})(?::(\d{1,9}))?", re.ASCII)
MAX_JOBS = 100_000
_TAIL_LINES = 12
_TAIL_BYTES = 4096

# The traps keep each shell alive until its command ends. So a stopped job can clean up, gets its
# log's last lines, and counts as failed even if the command exits with status 0 on the signal.
_SCRIPT = r"""
emotk_command={command}
log={log}
{numbering}
cd {folder} || exit
printf '# %s\n# Started at %s\n#%s\n' "$emotk_command" "$(date)" \
  "${{SLURM_JOB_ID:+ Slurm job $SLURM_JOB_ID on $HOSTNAME}}" >"$log" || exit
SECONDS=0
trap : TERM
(
  trap 'exit 143' TERM
  export EMOTK_NUM_THREADS=$threads OMP_NUM_THREADS=$threads
  if [ -f path.sh ]; then . ./path.sh; fi
  set -o pipefail
  eval "$emotk_command"
) </dev/null >>"$log" 2>&1
status=$?
printf '# Accounting: time=%s threads=%s\n# Ended (code %s) at %s, elapsed time %s seconds\n' \
  "$SECONDS" "$threads" "$status" "$(date)" "$SECONDS" >>"$log" || status=1
"""


@dataclass(frozen=True)
class Resources:
    """What a call asks for. None leaves the choice to the back end."""

    threads: int | None = None
    most_at_once: int | None = None
    memory: str | None = None
    gpus: int = 0
    partition: str | None = None
    account: str | None = None
    time: str | None = None
    sbatch_options: Sequence[str] = ()


@dataclass(frozen=True)
class Batch:
    """The jobs of one call. `variable` is empty for a lone job that has no number."""

    variable: str
    numbers: range
    log_pattern: str
    command: str

    def name(self, number: int) -> str:
        return f"{self.variable}={number}" if self.variable else "the job"

    def log(self, number: int) -> Path:
        pattern = self.log_pattern
        return Path(pattern.replace(self.variable, str(number)) if self.variable else pattern)

    def empty_logs(self) -> None:
        """Call this before the jobs start, so that none can show an earlier run's log."""
        for log in map(self.log, self.numbers):
            log.parent.mkdir(parents=True, exist_ok=True)
            log.write_bytes(b"")

    def script(self) -> str:
        """Bash that runs job `$number` with `$threads` threads, and leaves `$status`."""
        numbering = [
            f"{name}=${{{name}//{self.variable}/$number}}" for name in ("emotk_command", "log")
        ]
        return _SCRIPT.format(
            command=shlex.quote(self.command),
            log=shlex.quote(self.log_pattern),
            numbering="\n".join(numbering) if self.variable else "",
            folder=shlex.quote(str(Path.cwd())),
        )


def _quoted(word: str) -> str:
    """As in Kaldi, only words with white space are quoted, so `|`, `>` and `$x` still work."""
    if re.fullmatch(r"\S+", word, re.ASCII):
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'


def parse_batch(words: Sequence[str]) -> Batch:
    """Read `[JOB=1:N] LOG COMMAND...`."""
    variable, numbers = "", range(1, 2)
    if words and (match := JOB_RANGE.fullmatch(words[0])):
        variable, numbers = match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
        if numbers.start < 1 or not 1 <= len(numbers) <= MAX_JOBS:
            raise EmotkError(
                f"{words[0]} must count up from 1 or more, over at most {MAX_JOBS:,} jobs, "
                f"as in {variable}=1:4."
            )
        words = words[1:]
    elif words and re.fullmatch(r"\w+=[^/.]*", words[0]):
        raise EmotkError(f"{excerpt(words[0])} is not a range of jobs. Write it as JOB=1:4.")
    if len(words) < 2 or not words[0]:
        raise EmotkError("a log and a command are needed, as in: JOB=1:4 log/x.JOB.log echo JOB")
    log, *command = words
    if len(numbers) > 1 and variable not in log:
        raise EmotkError(
            f"{counted(len(numbers), 'job')} would all write to {log}. Put {variable} in its name."
        )
    return Batch(variable, numbers, log, " ".join(map(_quoted, command)))


def describe_status(status: int) -> str:
    """Put a shell's exit status, or subprocess's negative one, into words."""
    number = -status if status < 0 else status - 128
    names = {each.value: each.name for each in signal.Signals}
    if number not in names:
        return f"failed with exit status {status}"
    hint = ", perhaps for lack of memory" if number == signal.SIGKILL else ""
    return f"was killed by {names[number]}{hint}"


def _tail(log: Path) -> list[str]:
    if not log.is_file():
        return []
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        return file.read().decode(errors="replace").splitlines()[-_TAIL_LINES:]


def describe_failures(batch: Batch, causes: dict[int, str]) -> str:
    """Name the failed jobs, cause by cause, and show the end of the first one's log."""
    names_by_cause: dict[str, list[str]] = {}
    for number, cause in sorted(causes.items()):
        names_by_cause.setdefault(cause, []).append(batch.name(number))
    summary = "; ".join(
        f"{some(names)} {re.sub('^was ', 'were ', cause) if len(names) > 1 else cause}"
        for cause, names in names_by_cause.items()
    )
    if len(batch.numbers) > 1:
        summary = f"{len(causes):,} of {len(batch.numbers):,} jobs failed: {summary}"
    log = batch.log(min(causes))
    lines = [f"  {line}" for line in _tail(log)]
    return "\n".join([f"{summary}.", f"The end of {log}:" if lines else f"{log} is empty.", *lines])
