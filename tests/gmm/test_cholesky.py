import numpy as np
import pytest

from earmark.gmm.cholesky import inverse_factors


@pytest.mark.parametrize("width", [1, 2, 8, 39, 130])
def test_equals_lapack_in_any_units(width):
    random = np.random.default_rng(0)
    rows, units = random.normal(size=(3, 2 * width, width)), 10 ** random.uniform(-50, 50, width)
    matrices = rows.mT @ rows
    found = inverse_factors(matrices * units * units[:, None]) * units
    np.testing.assert_allclose(found, np.linalg.inv(np.linalg.cholesky(matrices)), atol=1e-12)


def test_only_the_bad_matrices_are_marked():
    matrices = np.array([[[1, 2], [2, 1]], [[2, 1], [1, 2]], [[2, 1], [0, 2]], [[1, 1], [1, 1]], -np.eye(2)])
    assert np.isnan(inverse_factors(matrices)[:, 0, 0]).tolist() == [True, False, True, True, True]
