"""Real worker processes on loopback."""

import os
import socket
from pathlib import Path

import pytest

from earmark.core.errors import EarmarkError, OptionError
from earmark.io.cluster import connect
from tests.cli.toy import batch, make, results

distributed = pytest.importorskip("distributed")


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=100,
        # Each death that Dask allows costs a worker's start.
        scheduler_kwargs={"allowed_failures": 0, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_cluster_gives_the_results_of_local_workers(address, capfd):
    make({f"in/{index % 3}/{index}.wav": f"text{index}" for index in range(100)} | {"in/x.wav": "dented"})
    batch(["in"], "local/")
    batch(["in"], "local.txt", jobs=1)
    capfd.readouterr()
    assert batch(["in"], "remote/", scheduler=address)[0] == 0
    assert "warning: in/x.wav: is cut off" in capfd.readouterr().err
    assert batch(["in"], "remote/", scheduler=address) == (0, [])
    batch(["in"], "remote.txt", scheduler=address)
    assert results("remote") == results("local")
    assert Path("remote.txt").read_text() == Path("local.txt").read_text()


def test_a_path_that_workers_cannot_see(address):
    with pytest.raises(EarmarkError, match=r"cannot see .*elsewhere"), connect(address, ["elsewhere"]):
        pass


def test_a_worker_that_dies_costs_no_result_and_a_deadly_file_only_its_own(address, capfd):
    texts = [*(f"text{index}" for index in range(40)), "unlucky"]
    make({f"in/{text}.wav": text for text in [*texts, "deadly"]})
    assert batch(["in"], "out/", scheduler=address)[0] == 1
    assert results("out") == {f"{text}.txt": f"{text.upper()}\n" for text in texts}
    assert "in/deadly.wav: it killed every worker" in capfd.readouterr().err
    assert os.listdir("out/.earmark") == ["ledger.sqlite"]


def test_an_unreachable_or_idle_scheduler(monkeypatch):
    monkeypatch.setattr("earmark.io.cluster._PATIENCE", 0.5)
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        with pytest.raises(EarmarkError, match="no Dask scheduler answers"):
            connect(f"127.0.0.1:{closed_port.getsockname()[1]}").__enter__()
    with pytest.raises(OptionError, match="not a scheduler's address"):
        connect("tcp://127.0.0.1:port").__enter__()
    with local_cluster(0) as cluster, pytest.raises(EarmarkError, match="has no workers"):
        connect(cluster.scheduler_address).__enter__()
