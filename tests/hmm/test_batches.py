"""The same model from any number of threads, from files, and from a cluster."""

import numpy as np
import pytest
from sklearn.base import clone

from earmark.core.rows import Chunks
from earmark.hmm import GMMHMM, CategoricalHMM, GaussianHMM, batches
from tests.hmm.oracles import assert_same_model, recordings

ESTIMATORS = [
    each.set_params(random_state=0, n_iter=3) for each in (CategoricalHMM(3), GaussianHMM(3), GMMHMM(3, 2))
]


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as local, distributed.Client(local) as client:
        yield client.get_executor(pure=False)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_threads_and_workers_give_identical_results(estimator, cluster, monkeypatch):
    monkeypatch.setattr(batches, "_BATCH_VALUES", 1)
    sequences = recordings(estimator, 300)
    alone, *others = (clone(estimator).set_params(n_jobs=jobs).fit(sequences) for jobs in (1, 3, cluster))
    assert len(alone._batches(sequences, None).loaders) > 2
    for other in others:
        assert_same_model(alone, other, tolerance=0)
        assert other.monitor_ == alone.monitor_
        np.testing.assert_array_equal(other.predict(sequences), alone.predict(sequences))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_workers_read_their_own_files(estimator, cluster, tmp_path):
    sequences = recordings(estimator, 6)
    paths = [tmp_path / f"{number}.npy" for number in range(6)]
    for path, sequence in zip(paths, sequences, strict=True):
        np.save(path, sequence)
    alone, shared = (clone(estimator).set_params(n_jobs=jobs).fit(Chunks(paths)) for jobs in (1, cluster))
    assert_same_model(alone, shared, tolerance=0)
    assert_same_model(alone, clone(estimator).fit(sequences))
    assert_same_model(alone, clone(estimator).fit(Chunks([lambda: sequences[:4], *sequences[4:]])))
