import threading

import pytest

from earmark.core.read_ahead import read_ahead


def test_items_keep_their_order():
    batches = list(read_ahead((number for number in range(1000)), 3))
    assert [number for batch in batches for number in batch] == list(range(1000))
    assert max(map(len, batches)) <= 3


def test_an_error_comes_after_the_items_before_it():
    def items():
        yield from (1, 2)
        raise KeyError

    seen = []
    with pytest.raises(KeyError):
        for batch in read_ahead(items(), 5):
            seen += batch
    assert seen == [1, 2]


def test_closing_stops_the_producer_and_its_thread():
    closed, threads = [], threading.active_count()

    def endless():
        try:
            while True:
                yield 0
        finally:
            closed.append(True)

    batches = read_ahead(endless(), 2)
    next(batches)
    batches.close()
    assert closed and threading.active_count() <= threads
