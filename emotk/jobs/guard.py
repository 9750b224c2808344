"""A shell that cleans up after this process, however this process ends.

No handler runs on kill -9, but the kernel still closes the process's sockets. So the shell reads
its standard input, a socket: a line means that all went well, and the end of input means that it
must clean up. It has a session of its own, so a signal to our process group does not reach it.
"""

import os
import socket
import subprocess
from contextlib import suppress

# The script comes through the socket, as one argument of a program holds only 128 KiB.
_LOADER = """IFS= read -r -d '' emotk_script && eval "$emotk_script" """


class Guard:
    def __init__(self, script: str) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            # Bash takes a socket as its input for a remote login, and would read ~/.bashrc.
            self.shell = subprocess.Popen(
                ["bash", "--norc", "-c", _LOADER], stdin=theirs.fileno(), start_new_session=True
            )
        self._socket.sendall(os.fsencode(script) + b"\0")

    def read_line(self) -> str:
        """A line that the script wrote with `>&0`; empty if it has ended."""
        with self._socket.makefile(errors="replace") as file:
            return file.readline()

    def close(self, *, clean_up: bool) -> None:
        """Tell the script whether to clean up, and wait until it is done."""
        # An error here means that the script is gone already.
        with self._socket, suppress(OSError):
            if not clean_up:
                self._socket.sendall(b"\n")
            self._socket.shutdown(socket.SHUT_WR)
            while self._socket.recv(4096):
                pass
        self.shell.wait()
