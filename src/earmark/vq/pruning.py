"""Codebooks that shrink: pruning thin cells, and merging close ones."""

from typing import Any

import numpy as np

from earmark.core.checks import check_number
from earmark.core.rows import Rows
from earmark.vq.cells import accumulate_cells
from earmark.vq.codebook import Codebook
from earmark.vq.distances import centroid, pairwise_distances


def prune_cells(codebook: Codebook, data: Any, min_count: float) -> Codebook:
    """Drop cells, thinnest first, until each holds `min_count` rows. The other codewords stay put."""
    check_number("min_count", min_count, low=0)
    rows = _rows_for(codebook, data)
    while True:
        cells = rows.sum(accumulate_cells, codebook)
        thin = np.count_nonzero(cells.counts < min_count)
        if not thin or codebook.size == 1:
            return codebook
        # Only half go at once, since their rows may be enough to fill the rest.
        kept = np.sort(np.argsort(cells.counts, kind="stable")[(thin + 1) // 2 :])
        codebook = Codebook(codebook.codewords[kept], codebook.distance)


def merge_cells(codebook: Codebook, data: Any, min_distance: float) -> Codebook:
    """Join the two nearest codewords, weighted by their rows, until none are nearer than `min_distance`."""
    check_number("min_distance", min_distance, low=0)
    counts = _rows_for(codebook, data).sum(accumulate_cells, codebook).counts + 1e-300
    codewords, kept = codebook.codewords.copy(), np.ones(codebook.size, bool)
    gaps = pairwise_distances(codewords, codewords, codebook.distance)
    np.fill_diagonal(gaps, np.inf)
    while gaps.min() < min_distance:
        first, second = pair = sorted(np.unravel_index(gaps.argmin(), gaps.shape))
        codewords[first] = centroid(codewords[pair], codebook.distance, counts[pair] / counts[pair].sum())
        counts[first], kept[second] = counts[pair].sum(), False
        renewed = pairwise_distances(codewords, codewords[[first]], codebook.distance)[:, 0]
        gaps[first] = gaps[:, first] = np.where(kept, renewed, np.inf)
        gaps[second] = gaps[:, second] = gaps[first, first] = np.inf
    return Codebook(codewords[kept], codebook.distance)


def _rows_for(codebook: Codebook, data: Any) -> Rows:
    return data if isinstance(data, Rows) else Rows(data, width=codebook.width)
