import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

from earmark import Chunks
from earmark.core.errors import DataError
from earmark.core.rows import Rows
from earmark.core.tables import as_rows, check_finite

TABLE = np.arange(150_000 * 3, dtype=np.float32).reshape(-1, 3)


def joined(rows):
    return rows.apply(np.asarray)


@pytest.mark.parametrize(
    ("given", "used"),
    [("f2", "f4"), ("f4", "f4"), (">f4", "f4"), ("f8", "f8"), ("i2", "f8"), ("?", "f8"), ("O", "f8")],
)
def test_types(given, used):
    rows = as_rows(np.eye(3).astype(given)[:, ::-1])
    assert rows.dtype == used and rows.flags.c_contiguous
    np.testing.assert_array_equal(rows, np.eye(3)[:, ::-1])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.ones(3), "must be 2-D"),
        (np.ones((0, 3)), "no rows"),
        (np.ones((3, 0)), "0 feature"),
        (np.ones((2, 2), complex), "Complex"),
        (scipy.sparse.eye(3), "sparse"),
        ("x.npy", "pass earmark.Chunks"),
        ([np.eye(3), np.eye(3)[:2]], "unequal length"),
        (Chunks([]), "no rows"),
        (Chunks([np.ones((2, 2)), np.ones((2, 3))]), "3 features.*expecting 2"),
    ],
)
def test_refusals_name_the_cause(data, cause):
    with pytest.raises(DataError, match=cause):
        Rows(data)


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1]])
def test_bad_weights(weights):
    with pytest.raises(DataError, match="sample_weight"):
        Rows(np.eye(3), weights)


def test_bad_values_are_named_with_their_column():
    for value, name in [(np.nan, "NaN"), (-np.inf, "infinity")]:
        with pytest.raises(DataError, match=f"{name}, in column 1"):
            check_finite(np.array([[0, value]]))


def test_every_kind_of_part_gives_the_same_rows(tmp_path):
    np.save(tmp_path / "rows.npy", TABLE[10:80_000])
    np.save(tmp_path / "columns.npy", np.asfortranarray(TABLE[80_000:149_000]))
    parts = [
        TABLE[:10],
        TABLE[:0],
        tmp_path / "rows.npy",
        str(tmp_path / "columns.npy"),
        lambda: TABLE[149_000:],
    ]
    rows = Rows(Chunks(parts))
    np.testing.assert_array_equal(joined(rows), TABLE)
    indices = np.array([149_999, 0, 80_000, 9, 10, 0])
    np.testing.assert_array_equal(rows.take(indices), TABLE[indices])


def test_a_large_selection_is_gathered_on_each_pass(monkeypatch):
    monkeypatch.setattr(Rows, "working_rows", 10)
    indices = np.arange(70_000, 150_000, 7)
    selected = Rows(TABLE, TABLE[:, 1]).select(indices)
    assert selected.array is None
    np.testing.assert_array_equal(joined(selected), TABLE[indices])
    np.testing.assert_array_equal(selected.weights, TABLE[indices, 1])


@pytest.mark.parametrize(("held", "passes"), [(len(TABLE), 1), (10, 2)])
def test_derived_rows_are_kept_if_they_are_few(monkeypatch, held, passes):
    monkeypatch.setattr(Rows, "working_rows", held)
    seen = []
    derived = Rows(TABLE).derive(lambda rows: seen.append(len(rows)) or -rows)
    for _ in range(2):
        np.testing.assert_array_equal(joined(derived), -TABLE)
    assert sum(seen) == passes * len(TABLE)


def test_a_memory_map_reaches_workers_as_its_path(tmp_path):
    np.save(tmp_path / "x.npy", TABLE)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    edited = np.load(tmp_path / "x.npy", mmap_mode="c")
    edited[0] = -1
    with ThreadPoolExecutor(2) as executor:
        assert len(pickle.dumps(Rows(mapped, jobs=executor).loaders)) < 2000
        for table in (mapped, mapped[7:, 1:], edited):
            np.testing.assert_array_equal(joined(Rows(table, jobs=executor)), table)


def test_a_chunk_that_changes_is_refused():
    lengths = iter([5, 6])
    with pytest.raises(DataError, match="changed its shape"):
        joined(Rows(Chunks([lambda: np.ones((next(lengths), 2))])))


def test_a_file_that_is_no_table_is_named(tmp_path):
    np.save(tmp_path / "vector.npy", np.ones(4))
    (tmp_path / "text.npy").write_text("1, 2")
    (tmp_path / "empty.npy").touch()
    for name in ("vector.npy", "text.npy", "empty.npy"):
        with pytest.raises(DataError, match=name):
            Rows(Chunks([tmp_path / name]))
