"""One run at a time in an experiment folder, without file locks, which many clusters lack.

A run writes a claim of its own, and then looks for others' claims. A claim made on this machine
holds while its process lives. One made elsewhere holds while a heartbeat rewrites it. So a killed
run leaves nothing that has to be removed by hand.
"""

import os
import random
import socket
import time
from contextlib import suppress
from pathlib import Path

from emotk.errors import EmotkError

_HEARTBEAT_SECONDS = 1.0
_SILENT_SECONDS = 8.0
_ATTEMPTS = 3


def _machine() -> str:
    """Identifies the boot and the container, within which process ids can be compared."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()


def process_start(pid: int) -> str:
    """When a process started, which tells it from an earlier one of its id. Empty if it ended."""
    try:
        os.kill(pid, 0)
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except ProcessLookupError:
        return ""
    except OSError:  # another user's process, or a system without /proc
        return "unknown"
    return "" if state == "Z" else fields[18]


def _is_held(claim: Path) -> bool:
    with suppress(FileNotFoundError):
        text = claim.read_text()
        machine, start_time, *_ = *text.split("\n"), "", ""
        if machine == _machine() and start_time:
            return process_start(int(claim.name.split(".")[1])) in (start_time, "unknown")
        deadline = time.monotonic() + _SILENT_SECONDS
        while time.monotonic() < deadline:
            time.sleep(_HEARTBEAT_SECONDS / 4)
            if claim.read_text() != text:  # opening the file bypasses NFS's cache
                return True
    return False


def _start_heartbeat(claim: Path, pid: int) -> None:
    if os.fork():
        return
    try:
        start_time = process_start(pid)
        os.closerange(0, 256)  # or a reader of the recipe's output would wait for this process
        for beat in range(2**62):
            time.sleep(_HEARTBEAT_SECONDS)
            if process_start(pid) != start_time:
                break
            with suppress(OSError), claim.open("r+") as file:
                file.write(f"{_machine()}\n{start_time}\n{beat}\n")
    finally:
        os._exit(0)


def claim_folder(folder: Path, claims: Path, pid: int) -> Path:
    """Claim `folder` for as long as process `pid` lives, with a file in `claims`."""
    ours = claims / f"running.{pid}.{socket.gethostname()}.{os.urandom(4).hex()}"
    for _ in range(_ATTEMPTS):
        ours.write_text(f"{_machine()}\n{process_start(pid)}\n")
        others = set(claims.glob("running.[0-9]*.*.*")) - {ours}
        live = list(filter(_is_held, others))
        if not live:
            for stale in others:
                stale.unlink(missing_ok=True)
            _start_heartbeat(ours.absolute(), pid)
            return ours
        # Two runs that start together see each other. Both withdraw, and retry at random.
        ours.unlink(missing_ok=True)
        time.sleep(random.uniform(0.05, 0.4))
    _, process, host = live[0].stem.split(".", 2)
    raise EmotkError(
        f"{folder} is in use by another run, process {process} on {host}.\n"
        "Wait for it, or name another --exp."
    )
