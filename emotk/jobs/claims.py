"""One run at a time in an experiment folder, without file locks, which many clusters lack.

A run writes a claim of its own, and then looks for others' claims. A claim made on this machine
holds while its process lives. One made elsewhere holds while its file keeps changing. So a killed
run leaves nothing that has to be removed by hand.
"""

import os
import random
import socket
import time
from contextlib import suppress
from pathlib import Path

from emotk.errors import EmotkError

_BEAT_SECONDS = 1.0
_SILENT_SECONDS = 8.0
_ATTEMPTS = 3


def _machine() -> str:
    """What must be the same for a process id to mean the same: the boot and the container."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()


def _birth(pid: int) -> str:
    """Tells a living process from an earlier one of its id. Empty if it has ended."""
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
        machine, birth, *_ = *text.split("\n"), "", ""
        if machine == _machine() and birth:
            return _birth(int(claim.name.split(".")[1])) in (birth, "unknown")
        deadline = time.monotonic() + _SILENT_SECONDS
        while time.monotonic() < deadline:
            time.sleep(_BEAT_SECONDS / 4)
            if claim.read_text() != text:  # opening a file passes by NFS's cache
                return True
    return False


def _beat_while_alive(claim: Path, pid: int) -> None:
    if os.fork():
        return
    try:
        birth = _birth(pid)
        os.closerange(0, 256)  # or a reader of the recipe's output would wait for this process
        for beat in range(2**62):
            time.sleep(_BEAT_SECONDS)
            if _birth(pid) != birth:
                break
            with suppress(OSError), claim.open("r+") as file:
                file.write(f"{_machine()}\n{birth}\n{beat}\n")
    finally:
        os._exit(0)


def claim_folder(folder: Path, claims: Path, pid: int) -> Path:
    """Claim `folder` for as long as process `pid` lives, with a file in `claims`."""
    ours = claims / f"running.{pid}.{socket.gethostname()}.{os.urandom(4).hex()}"
    for _ in range(_ATTEMPTS):
        ours.write_text(f"{_machine()}\n{_birth(pid)}\n")
        others = set(claims.glob("running.[0-9]*.*.*")) - {ours}
        rivals = list(filter(_is_held, others))
        if not rivals:
            for stale in others:
                stale.unlink(missing_ok=True)
            _beat_while_alive(ours.absolute(), pid)
            return ours
        # Two runs that start together see each other. Both withdraw, and one comes back first.
        ours.unlink(missing_ok=True)
        time.sleep(random.uniform(0.05, 0.4))
    _, process, host = rivals[0].stem.split(".", 2)
    raise EmotkError(
        f"{folder} is in use by another run, process {process} on {host}.\n"
        "Wait for it, or name another --exp."
    )
