"""Forked processes, for work made of many small calls, on which threads would wait for the GIL.

concurrent.futures' pool hangs if a worker is killed as it answers, and outlives a killed parent.
"""

import gc
import os
import signal
import socket
import traceback
from collections.abc import Callable, Generator, Iterable
from itertools import islice
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, NoReturn

from emotk.errors import EmotkError
from emotk.parallel import Item, Result

_BUFFER_BYTES = 2**22


def _serve(work: Callable[[Any], Any], connection: Connection) -> NoReturn:
    try:
        # A pipe that stayed open here would keep the program at its other end waiting.
        gc.freeze()
        for descriptor in {int(each.name) for each in Path("/proc/self/fd").iterdir()}:
            if descriptor > 2 and descriptor != connection.fileno():
                os.closerange(descriptor, descriptor + 1)  # unlike close, it allows a closed one
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        while True:
            item = connection.recv()
            answer: tuple[Any, Exception | None]
            try:
                answer = work(item), None
            except (EmotkError, OSError, MemoryError) as error:
                answer = None, error
            except Exception:
                answer = None, RuntimeError(traceback.format_exc())
            connection.send(answer)
    finally:
        os._exit(0)


def _connection(end: socket.socket) -> Connection:
    end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
    return Connection(end.detach())


def forked_map(
    work: Callable[[Item], Result], items: Iterable[Item], max_workers: int
) -> Generator[Result, None, None]:
    """Like `map`. What `work` changes is lost, and it cannot use files that were open before."""
    processes: dict[Any, int] = {}
    busy: dict[Any, int] = {}
    answers: dict[int, tuple[Result, Exception | None]] = {}
    tasks, next_number = enumerate(items), 0
    max_workers = min(max_workers, os.sysconf("SC_OPEN_MAX") // 4)  # each worker takes a descriptor

    def idle_worker() -> Any:
        if idle := processes.keys() - busy.keys():
            return idle.pop()
        ours, theirs = map(_connection, socket.socketpair())
        if not (pid := os.fork()):
            _serve(work, theirs)
        processes[ours] = pid
        theirs.close()
        return ours

    try:
        while True:
            room = min(max_workers, 4 * max_workers - len(answers)) - len(busy)
            for number, item in islice(tasks, room):
                busy[connection := idle_worker()] = number
                _checking_worker(connection.send, item)
            if next_number in answers:
                (result, error), next_number = answers.pop(next_number), next_number + 1
                if error:
                    raise error
                yield result
            elif not busy:
                return
            else:
                ready: Any
                for ready in wait(list(busy)):
                    answers[busy.pop(ready)] = _checking_worker(ready.recv)
    finally:
        for connection, process in processes.items():
            connection.close()
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, 0)


def _checking_worker(transfer: Callable[..., Any], *item: Any) -> Any:
    try:
        return transfer(*item)
    except (EOFError, OSError):
        raise EmotkError(
            "a worker process was killed, perhaps for lack of memory. Try fewer --num-threads."
        ) from None
