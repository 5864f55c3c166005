from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from earmark.core.errors import OptionError
from earmark.core.fitting import fit_loop
from earmark.core.runner import ordered_map, sum_statistics


def test_a_sum_is_the_same_on_any_number_of_workers():
    values = np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-250, 250).clip(-8, 8)
    chunks = [partial(float, value) for value in values]
    with ThreadPoolExecutor(3) as executor:
        sums = {sum_statistics(np.multiply, 3.0, chunks, jobs) for jobs in (1, 2, 7, None, executor)}
    assert len(sums) == 1
    assert sums.pop() == pytest.approx(3 * values.sum())


def test_a_task_may_use_the_runner():
    totals = ordered_map(lambda count: sum(ordered_map(abs, range(count), 2)), range(8), 2)
    assert list(totals) == [sum(range(count)) for count in range(8)]


def test_no_workers_is_refused():
    with pytest.raises(OptionError, match="n_jobs"):
        ordered_map(abs, [1], 0)


@pytest.mark.parametrize(("max_steps", "converged", "objectives"), [(2, False, (8, 4)), (9, True, (8, 4, 2))])
def test_reaching_the_cap_is_not_convergence(max_steps, converged, objectives):
    fit = fit_loop(
        8,
        lambda model: SimpleNamespace(objective=model),
        lambda model, _: model / 2,
        max_steps=max_steps,
        has_converged=lambda step: step.after <= 1,
    )
    assert (fit.converged, fit.objectives) == (converged, objectives)
