"""A private Slurm cluster of one node, made of plain processes that listen on loopback only."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

# Debian keeps the daemons in /usr/sbin, which an ordinary user's PATH lacks.
SEARCH_PATH = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "squeue", "scancel", "scontrol", "sinfo")
MAX_ARRAY_SIZE = 101

# The node claims 4 cores and 16 GB whatever the machine has, so that tests can ask for them.
CONFIG = """\
ClusterName=emotk
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=2000
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize={max_array_size}
KillWait=3
ReturnToService=2
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=main Nodes=node Default=YES State=UP
PartitionName=other Nodes=node State=UP
"""


def wait_until(condition, what, seconds=60):
    """Give the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.05)
    return value


@contextmanager
def started(*words):
    """Run a command in a process group of its own, and kill it when the block ends."""
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True) as run:
        try:
            yield run
        finally:
            run.kill()


def text_of(name):
    """Wait until a job has written the file."""
    return wait_until(lambda: Path(name).exists() and Path(name).read_text().strip(), name)


def _free_ports():
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


def _stop(process):
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def cluster():
    """Start the daemons, and give the environment variables that lead Slurm's commands to them."""
    with ExitStack() as stack:
        # Not under pytest's folder: the path of a socket must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        variables = {"SLURM_CONF": str(folder / "slurm.conf")}
        environment = os.environ | variables | {"PATH": SEARCH_PATH}
        log = folder / "daemons.log"
        output = stack.enter_context(log.open("w"))
        daemons = []

        def start(*words):
            daemon = subprocess.Popen(
                words, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            daemons.append(daemon)
            stack.callback(_stop, daemon)

        def ask(*words):
            assert all(each.poll() is None for each in daemons), log.read_text()
            return subprocess.run(words, env=environment, capture_output=True, text=True).stdout

        key = folder / "munge.key"
        key.touch(mode=0o600)
        key.write_bytes(os.urandom(128))
        # --force accepts a socket in a folder that other users cannot enter.
        start(
            "munged",
            "--foreground",
            "--force",
            *(f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed", "log")),
            f"--socket={folder}/munge.socket",
        )
        wait_until((folder / "munge.socket").exists, "munged")

        (folder / "state").mkdir()
        (folder / "spool").mkdir()
        controller_port, node_port = _free_ports()
        (folder / "slurm.conf").write_text(
            CONFIG.format(
                host=socket.gethostname().partition(".")[0],
                user=getpass.getuser(),
                folder=folder,
                controller_port=controller_port,
                node_port=node_port,
                max_array_size=MAX_ARRAY_SIZE,
            )
        )
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", "node")
        wait_until(lambda: ask("sinfo", "-h", "-p", "main", "-o", "%t") == "idle\n", "the node")
        try:
            yield variables
        finally:
            # Running jobs would outlive the daemons.
            ask("scancel", "--me")
            wait_until(lambda: not ask("squeue", "-h"), "the last jobs to end")


@pytest.fixture(scope="session")
def slurm():
    """The environment variables that send `sbatch` to a private cluster."""
    missing = [name for name in PROGRAMS if not shutil.which(name, path=SEARCH_PATH)]
    if missing:
        pytest.skip(
            f"Slurm is not installed (no {missing[0]}): "
            "apt-get install slurmctld slurmd slurm-client munge"
        )
    with cluster() as variables:
        yield variables
