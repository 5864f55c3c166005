"""Worker processes on this machine.

The standard pools give up when a worker dies, and cannot tell which file it had. Here each worker has a
pipe of its own, so the file is named and a new worker carries on.
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any

from earmark.cli import terminal
from earmark.cli.batch.task import Outcome, Recording
from earmark.cli.tuning import tune_process

Finished = list[tuple[Recording, Outcome]]
Attempt = Callable[[Recording], Outcome]

TICK = 0.25  # seconds
# Short files queue at a worker so that it never waits. Long ones go to whichever is free first.
_QUEUED_FILES, _QUEUED_BYTES = 8, 1 << 20


def run_in_processes(
    attempt: Attempt, recordings: Sequence[Recording], cores: int
) -> Generator[Finished, None, None]:
    """Outcomes as they come, in lists; an empty one at each tick with none."""
    waiting, count = deque(recordings), min(cores, len(recordings))
    workers: dict[Any, _Worker] = {}
    try:
        while waiting or any(worker.queue for worker in workers.values()):
            while waiting and len(workers) < count:
                worker = _Worker(attempt, threads=cores // count)
                workers[worker.pipe] = worker
            for worker in workers.values():
                worker.feed(waiting, limit=min(_QUEUED_FILES, 1 + len(waiting) // (2 * count)))
            finished: Finished = []
            for pipe in wait(list(workers), TICK):
                try:
                    finished += workers[pipe].receive()
                except (EOFError, OSError):
                    dead = workers.pop(pipe)
                    cause = dead.stop()
                    if dead.queue:
                        culprit = dead.queue.popleft()
                        finished.append((culprit, Outcome(failure=f"{culprit.name}: its worker {cause}")))
                        waiting.extendleft(reversed(dead.queue))
            yield finished
    finally:
        for worker in workers.values():
            worker.stop()


class _Worker:
    def __init__(self, attempt: Attempt, threads: int) -> None:
        # A fork inherits the imports, and starts at once. It is safe only on Linux, with no other threads.
        forkable = sys.platform == "linux" and threading.active_count() == 1
        context: Any = multiprocessing.get_context("fork" if forkable else "spawn")
        self.pipe, far_end = context.Pipe()
        self.queue: deque[Recording] = deque()
        self._process = context.Process(target=_serve, args=(far_end, attempt, threads), daemon=True)
        self._process.start()
        far_end.close()

    def feed(self, waiting: deque[Recording], limit: int) -> None:
        while waiting and len(self.queue) < limit and sum(each.size for each in self.queue) < _QUEUED_BYTES:
            self.queue.append(waiting.popleft())
            with contextlib.suppress(OSError):  # A death shows at the next `receive`.
                self.pipe.send(self.queue[-1])

    def receive(self) -> Finished:
        outcome = self.pipe.recv()
        if outcome is None:
            terminal.announce_compiling()
            return []
        return [(self.queue.popleft(), outcome)]

    def stop(self) -> str:
        """End the process, and say how it ended."""
        self._process.kill()
        self._process.join()
        self.pipe.close()
        status = self._process.exitcode
        if status >= 0:
            return f"stopped with status {status}"
        return f"was killed ({signal.strsignal(-status)}{', perhaps for want of memory' * (status == -9)})"


def _serve(pipe: Connection, attempt: Attempt, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C, and ends its workers.
    tune_process()
    os.environ["OMP_NUM_THREADS"] = str(threads)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    from earmark.core.jit import on_first_compile  # here, since Numba is slow to import

    with on_first_compile(lambda: pipe.send(None)), contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send(attempt(pipe.recv()))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
