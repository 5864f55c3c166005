"""Running a generator on a thread of its own, so that the stages of a stream overlap."""

import queue
import threading
from collections.abc import Generator
from typing import Any, TypeVar

Item = TypeVar("Item")


def read_ahead(
    items: Generator[Item, None, None], depth: int, *, may_block: bool = False
) -> Generator[list[Item], None, None]:
    """The items in order, in lists of all that are ready. At most `depth` wait their turn.

    Closing the result closes `items`. It waits for that too, unless `items` may block for ever on a pipe.
    """
    ready: queue.SimpleQueue[Any] = queue.SimpleQueue()
    room, stopped, end = threading.Semaphore(depth), threading.Event(), object()
    failures: list[BaseException] = []

    def produce() -> None:
        try:
            for item in items:
                room.acquire()
                if stopped.is_set():
                    break
                ready.put(item)
            items.close()
        except BaseException as error:
            failures.append(error)
        ready.put(end)

    thread = threading.Thread(target=produce, name="earmark-read-ahead", daemon=True)
    thread.start()
    try:
        while True:
            batch = [ready.get(), *(ready.get() for _ in range(ready.qsize()))]
            if batch[-1] is end:
                break
            room.release(len(batch))
            yield batch
        if batch[:-1]:
            yield batch[:-1]
        if failures:
            raise failures[0]
    finally:
        stopped.set()
        room.release()
        if not may_block:
            thread.join()
