"""Run jobs as one Slurm job array. Task 1 is the first job, whatever its number."""

import logging
import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from emotk.errors import EmotkError, excerpt
from emotk.jobs import squeue
from emotk.jobs.batch import Batch, Resources
from emotk.jobs.guard import Guard
from emotk.jobs.watch import OUT_OF_MEMORY, Watch

logger = logging.getLogger(__name__)

_JOB = """#!/usr/bin/env bash
number=$((SLURM_ARRAY_TASK_ID + {offset})) threads=${{SLURM_CPUS_PER_TASK:-1}}
rm -f {folder}/"$SLURM_ARRAY_TASK_ID".[0-9]*
{script}
: >{folder}/"$SLURM_ARRAY_TASK_ID.$status" || exit
exit "$status"
"""

# The guard submits the array itself, so there is no moment at which it could be left running.
# After a cancellation it waits for the tasks to go, as a rerun must not race them.
_GUARD = """
trap '' PIPE TERM
unset "${{!SCANCEL_@}}" "${{!SQUEUE_@}}"
answer=$({sbatch} 2>{folder}/sbatch.err </dev/null | tail -n 1)
echo "$answer" >&0 2>/dev/null
if ! read -r 2>/dev/null && [[ $answer =~ ^([0-9]+)(\\;(.+))?$ ]]; then
  array=${{BASH_REMATCH[1]}} cluster=${{BASH_REMATCH[3]:+--clusters=${{BASH_REMATCH[3]}}}}
  for pause in 0.2 0.5 1 2 4 8 16 0; do
    scancel --quiet $cluster "$array"
    sleep "$pause"
    left=$(squeue --noheader --all --format=task=%i $cluster --jobs="$array" 2>&1) &&
      [[ $left != *task=* ]] && break
    [[ $left == *"Invalid job id"* ]] && break
    [ "$pause" = 0 ] && echo "run-jobs: Slurm job $array may still run. Try: scancel $array" >&2
  done
fi
rm -rf {folder} 2>/dev/null
"""


def _output_pattern(folder: Path) -> str:
    """Where Slurm writes its own messages about each task."""
    # Slurm expands nothing in a name that has a backslash, so such tasks cannot have a file each.
    return os.devnull if "\\" in str(folder) else f"{str(folder).replace('%', '%%')}/%a.out"


def _sbatch_command(batch: Batch, resources: Resources, folder: Path) -> list[str]:
    mapped = {
        "job-name": Path(batch.log_pattern).stem,
        "export": "ALL",
        "ntasks": 1,
        "cpus-per-task": resources.threads or 1,
        "mem-per-cpu": resources.memory,
        "gres": resources.gpus and f"gpu:{resources.gpus}",
        "partition": resources.partition,
        "account": resources.account,
        "time": resources.time,
    }
    throttle = f"%{resources.most_at_once}" if resources.most_at_once else ""
    # The last of a repeated option wins: the site's override the mapped ones, but not the rest.
    return [
        "sbatch",
        *(f"--{name}={value}" for name, value in mapped.items() if value),
        *resources.sbatch_options,
        "--parsable",
        f"--array=1-{len(batch.numbers)}{throttle}",
        f"--output={_output_pattern(folder)}",
        str(folder / "job.sh"),
    ]


def _sbatch_error(batch: Batch, said: str) -> EmotkError:
    said = said.replace("sbatch: error: ", "")
    size = squeue.site_setting("MaxArraySize") if "job array" in said else None
    if size is not None and len(batch.numbers) >= size:
        return EmotkError(
            f"this Slurm takes at most {max(0, size - 1):,} jobs in an array (MaxArraySize is "
            f"{size}), not {len(batch.numbers):,}. Use fewer jobs: lower --nj."
        )
    return EmotkError(f"sbatch refused the jobs: {'; '.join(said.splitlines()) or 'no job id'}")


def _append_slurm_messages(batch: Batch, folder: Path, causes: dict[int, str]) -> None:
    """Move what Slurm said about each failed task to the end of its log."""
    for index, cause in causes.items():
        messages = folder / f"{index}.out"
        said = messages.read_bytes() if messages.exists() else b""
        # Slurm's other way of enforcing memory limits shows only here.
        if re.search(rb"Exceeded job memory limit|oom[-_]kill", said):
            cause = causes[index] = OUT_OF_MEMORY
        with batch.log(batch.numbers[index - 1]).open("ab") as log:
            log.write(said + f"# Slurm: the job {cause}\n".encode())


def run(batch: Batch, resources: Resources) -> dict[int, str]:
    """Run every job, and give the cause of each failure by job number."""
    if not shutil.which("sbatch"):
        raise EmotkError("sbatch is not on PATH. Run on a Slurm login node, or --backend local.")
    for option in resources.sbatch_options:
        if not option.startswith("-"):
            raise EmotkError(
                f"--sbatch-option is {excerpt(option)}, but must be one option with its value, "
                "as in --sbatch-option=--qos=long."
            )
    # Beside the logs, which the nodes can reach. It is new, so no earlier run has a file in it.
    log = batch.log(batch.numbers[0]).absolute()
    logs = log.parent if log.is_file() else Path.cwd()
    folder = Path(tempfile.mkdtemp(prefix=".slurm-", dir=logs))
    quoted = shlex.quote(str(folder))
    job = _JOB.format(offset=batch.numbers[0] - 1, folder=quoted, script=batch.script())
    (folder / "job.sh").write_bytes(os.fsencode(job))
    sbatch = shlex.join(_sbatch_command(batch, resources, folder))
    guard = Guard(_GUARD.format(sbatch=sbatch, folder=quoted))
    succeeded = False
    try:
        array, _, cluster = guard.read_line().strip().partition(";")
        said = (folder / "sbatch.err").read_text(errors="replace").strip()
        if not array.isdecimal():
            raise _sbatch_error(batch, said)
        if said:
            logger.warning("%s", said)
        causes = Watch(array, cluster, len(batch.numbers), folder).wait()
        succeeded = not causes
        _append_slurm_messages(batch, folder, causes)
    finally:
        guard.close(clean_up=not succeeded)
    return {batch.numbers[index - 1]: cause for index, cause in causes.items()}
