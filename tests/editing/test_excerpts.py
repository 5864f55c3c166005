import math

import numpy as np
import pytest

from earmark.editing.excerpts import PauseSplitter, excerpts, faded


def random_blocks(samples, rng):
    return np.split(samples, np.sort(rng.integers(0, len(samples), rng.integers(30))))


@pytest.mark.parametrize("seed", range(20))
def test_excerpts_and_fades_do_not_depend_on_the_blocks(seed):
    rng = np.random.default_rng(seed)
    samples = rng.normal(size=(1000, 2))
    spans = sorted((int(start), int(start + rng.integers(1, 300))) for start in rng.integers(0, 1000, 6))
    parts = [[] for _ in spans]
    for index, position, part in excerpts(random_blocks(samples, rng), spans, 0):
        parts[index].append(faded(part, position, *spans[index], 20))
    for (start, end), found in zip(spans, parts, strict=True):
        np.testing.assert_array_equal(np.concatenate(found), faded(samples[start:end], start, start, end, 20))


@pytest.mark.parametrize("seed", range(40))
def test_parts_are_within_bounds_and_lose_nothing_whatever_length_was_promised(seed):
    rng = np.random.default_rng(seed)
    samples, longest = rng.normal(size=(rng.integers(500, 9000), 1)), int(rng.integers(100, 2000))
    splitter = PauseSplitter([len(samples), len(samples) + 700, math.inf][seed % 3], longest, 1000)
    given = [item for block in random_blocks(samples, rng) for item in splitter.push(block)] + [
        *splitter.flush()
    ]
    lengths = [0]
    for item in given:
        lengths[-1:] = [lengths[-1], 0] if item is None else [lengths[-1] + len(item)]
    assert longest // 4 <= min(lengths) <= max(lengths) <= longest
    np.testing.assert_array_equal(np.concatenate([item for item in given if item is not None]), samples)
