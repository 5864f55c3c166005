"""The forward and backward recursions, which sum over all paths.

    filtered[t, i]      = predicted[t, i] * b[t, i], rescaled when its sum drifts
    predicted[t + 1, j] = sum over i of filtered[t, i] * a[i, j]
    posterior[t, i]     = filtered[t, i] * sum over j of a[i, j] * posterior[t + 1, j] / predicted[t + 1, j]

Each step waits for the last, so whatever need not wait is done apart, for a tile of steps at a time.
"""

import math
from typing import Any

import numpy as np

from earmark.core.jit import inline, kernel, subroutine
from earmark.core.lane_math import exp
from earmark.core.lanes import (
    lane_max,
    lane_sum,
    load,
    load_first,
    mask_bits,
    maximum,
    splat,
    store,
    store_first,
    where,
)
from earmark.hmm.topology import BLOCK, Blocks, Inflow
from earmark.hmm.underflow import (
    LEAST_TOTAL,
    NEGLIGIBLE,
    TRUSTED,
    encode,
    normalise_logs,
    repair,
    share_back,
    take_logs,
)

SCRATCH_ROWS = 6
TILE = 32


@inline
def _block_product(blocks: Blocks, block: int, values: np.ndarray, first: int) -> Any:
    """The sum over a block's terms of their weights times `values[first + state]`."""
    bounds, states, weights, _ = blocks
    even = odd = splat(0, values)
    term, last = bounds[np.uint64(block)], bounds[np.uint64(block + 1)] - 1
    while term < last:
        even += load(weights, term * BLOCK) * values[np.uint64(first + states[np.uint64(term)])]
        odd += load(weights, (term + 1) * BLOCK) * values[np.uint64(first + states[np.uint64(term + 1)])]
        term += 2
    if term == last:
        even += load(weights, term * BLOCK) * values[np.uint64(first + states[np.uint64(term)])]
    return even + odd


@subroutine
def _exponentiate(
    scores: np.ndarray, first: int, padding: np.ndarray, tile: np.ndarray, shifts: np.ndarray
) -> None:
    """Fill the tile from row `first` on with exp(score - shift), where a row's shift is its best score."""
    n_states, width = scores.shape[1], tile.shape[1]
    count = min(len(tile), len(scores) - first)
    for row in range(count):
        peaks = splat(-np.inf, tile)
        for state in range(0, width, BLOCK):
            score = load_first(scores, (first + row) * n_states + state, n_states - state) + load(
                padding, state
            )
            store(tile, row * width + state, score)
            peaks = maximum(peaks, score)
        shifts[row] = shift = lane_max(peaks)
        for offset in range(row * width, (row + 1) * width, BLOCK):
            store(tile, offset, load(tile, offset) - shift)
    for offset in range(0, count * width, 4 * BLOCK):
        store(tile, offset, exp(load(tile, offset, 4)))


@kernel
def forward_pass(
    blocks: Blocks,
    inflow: Inflow,
    log_ends: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    scratch: np.ndarray,
    tile: np.ndarray,
    shifts: np.ndarray,
    lattice: np.ndarray,
    log_likelihoods: np.ndarray,
) -> None:
    """Score the sequences between `edges`. With `rows`, the tile holds all of `scores`.

    The lattice is (2, steps, states), or has no steps. It gets the predicted and the filtered values; for a
    sequence's last step, the posterior.
    """
    _forward(
        blocks,
        inflow,
        log_ends,
        scores,
        rows,
        edges,
        scratch,
        tile,
        shifts,
        lattice[0],
        lattice[1],
        log_likelihoods,
    )


@subroutine
def _forward(
    blocks: Blocks,
    inflow: Inflow,
    log_ends: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    scratch: np.ndarray,
    tile: np.ndarray,
    shifts: np.ndarray,
    predictions: np.ndarray,
    lattice: np.ndarray,
    log_likelihoods: np.ndarray,
) -> None:
    predicted, filtered, logs = scratch[0], scratch[1], scratch[2]
    start, padding, limits = scratch[3], scratch[4], scratch[5]
    n_states, width = scores.shape[1], len(filtered)
    for state in range(width):
        start[state] = encode(log_ends[0, state])
        padding[state] = 0 if state < n_states else -np.inf
        is_entered = state < n_states and inflow.bounds[state] < inflow.bounds[state + 1]
        limits[state] = TRUSTED if is_entered else 0
    tile_first = -len(tile)
    for sequence in range(len(edges) - 1):
        last, log_likelihood = edges[sequence + 1] - 1, 0.0
        for state in range(0, width, BLOCK):
            store(predicted, state, load(start, state))
        for step in range(edges[sequence], last):
            row = rows[np.uint64(step)] if len(rows) else step
            if row >= tile_first + len(tile):
                tile_first = 0 if len(rows) else row
                _exponentiate(scores, tile_first, padding, tile, shifts)
            shift, sums = shifts[np.uint64(row - tile_first)], splat(0, scratch)
            for state in range(0, width, BLOCK):
                prediction = load(predicted, state)
                value = maximum(prediction, 0) * load(tile, (row - tile_first) * width + state)
                store(filtered, state, value)
                sums += value
            total = lane_sum(sums)
            if not 1e-20 < total < 1e3:
                if total > LEAST_TOTAL:
                    for state in range(0, width, BLOCK):
                        store(filtered, state, load(filtered, state) * (1 / total))
                    shift += math.log(total)
                else:
                    take_logs(predicted, 0, scores, row, 0.0, logs)
                    shift = normalise_logs(logs, filtered)
                    if shift == -np.inf:
                        log_likelihood = shift
                        break
            log_likelihood += shift
            doubtful = 0
            for block in range(width // BLOCK):
                state = block * BLOCK
                value, prediction = _block_product(blocks, block, filtered, 0), load(predicted, state)
                store(predicted, state, value)
                store(logs, state, prediction)
                doubtful |= mask_bits(value < load(limits, state))
                if len(lattice):
                    store_first(predictions, step * n_states + state, prediction, n_states - state)
                    store_first(lattice, step * n_states + state, load(filtered, state), n_states - state)
            if doubtful:
                take_logs(logs, 0, scores, row, shift, logs)
                repair(inflow, logs, predicted)
        take_logs(predicted, 0, scores, rows[last] if len(rows) else last, 0.0, logs)
        for state in range(0, width, BLOCK):
            store(logs, state, load(logs, state) + load(log_ends, width + state))
        log_likelihoods[sequence] = log_likelihood + normalise_logs(logs, filtered)
        for state in range(n_states if len(lattice) else 0):
            predictions[last, state], lattice[last, state] = predicted[state], filtered[state]


@subroutine
def _add_products(blocks: Blocks, filtered: np.ndarray, ratios: np.ndarray, products: np.ndarray) -> None:
    """For each term, add the sum over a tile of its sources' filtered values times its target's ratio."""
    width = len(filtered) // TILE
    for block in range(width // BLOCK):
        for term in range(blocks.bounds[block], blocks.bounds[block + 1]):
            source, target = block * BLOCK, np.int64(blocks.states[term])
            sum0 = sum1 = sum2 = sum3 = splat(0, products)
            for row in range(0, TILE * width, 4 * width):
                sum0 += load(filtered, row + source) * ratios[np.uint64(row + target)]
                sum1 += load(filtered, row + width + source) * ratios[np.uint64(row + width + target)]
                sum2 += load(filtered, row + 2 * width + source) * ratios[np.uint64(row + 2 * width + target)]
                sum3 += load(filtered, row + 3 * width + source) * ratios[np.uint64(row + 3 * width + target)]
            store(products, term * BLOCK, load(products, term * BLOCK) + (sum0 + sum1) + (sum2 + sum3))


@inline
def _finish_ratio(posterior: Any, ratios: np.ndarray, offset: int) -> int:
    """Multiply a block's reciprocals by its posteriors. Gives the lanes that matter but had none."""
    reciprocal = load(ratios, offset)
    store(ratios, offset, posterior * reciprocal)
    return mask_bits((reciprocal == 0) & (posterior > NEGLIGIBLE))


@inline
def _backward(
    width: int,
    blocks: Blocks,
    inflow: Inflow,
    scores: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    scratch: np.ndarray,
    tiles: np.ndarray,
    predictions: np.ndarray,
    lattice: np.ndarray,
    products: np.ndarray,
    counts: np.ndarray,
) -> None:
    logs, filtered, ratios, posteriors = scratch[0], tiles[0], tiles[1], tiles[2]
    n_states, sequence, doubtful = scores.shape[1], len(edges) - 1, 0
    for after in range(len(lattice), 0, -TILE):
        # Row r of a tile is the step `after` - r; row 0 is carried over. A ratio is posterior / predicted.
        stop = min(TILE, after) + 1
        for row in range(1, stop):
            for state in range(0, width, BLOCK):
                offset = (after - row) * n_states + state
                predicted = load_first(predictions, offset, n_states - state)
                store(filtered, row * width + state, load_first(lattice, offset, n_states - state))
                store(ratios, row * width + state, where(predicted < TRUSTED, 0, 1 / predicted))
        filtered[stop * width :] = 0
        for row in range(1, stop):
            step, first = after - row, row * width
            is_last = step < edges[np.uint64(sequence)]
            is_repaired, doubtful = doubtful != 0 and not is_last, 0
            if is_last:
                sequence -= 1
            for block in range(width // BLOCK):
                offset = first + block * BLOCK
                value = load(filtered, offset)
                if is_last:
                    store(filtered, offset, splat(0, filtered))  # no transition leaves the last step
                else:
                    value *= _block_product(blocks, block, ratios, first - width)
                store(posteriors, offset, value)
                if not is_repaired:
                    doubtful |= _finish_ratio(value, ratios, offset)
            if is_repaired:
                take_logs(predictions, step, scores, rows[step] if len(rows) else step, 0.0, logs)
                share_back(
                    inflow,
                    logs,
                    predictions[step + 1],
                    posteriors[first - width :],
                    posteriors[first:],
                    counts,
                )
                for offset in range(first, first + width, BLOCK):
                    doubtful |= _finish_ratio(load(posteriors, offset), ratios, offset)
        _add_products(blocks, filtered[width:], ratios, products)
        for state in range(0, width, BLOCK):
            store(ratios, state, load(ratios, TILE * width + state))
            store(posteriors, state, load(posteriors, TILE * width + state))
            for row in range(1, stop):
                value = load(posteriors, row * width + state)
                store_first(
                    lattice,
                    (after - row) * n_states + state,
                    where(value > NEGLIGIBLE, value, 0),
                    n_states - state,
                )


@kernel
def backward_pass(
    blocks: Blocks,
    inflow: Inflow,
    scores: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    scratch: np.ndarray,
    tiles: np.ndarray,
    lattice: np.ndarray,
    products: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Turn filtered values into posteriors. Expected transitions are `counts` + weight * `products`."""
    arguments = (
        blocks,
        inflow,
        scores,
        rows,
        edges,
        scratch,
        tiles,
        lattice[0],
        lattice[1],
        products,
        counts,
    )
    if scratch.shape[1] == BLOCK:  # as a constant, the usual width needs no loops over blocks
        _backward(BLOCK, *arguments)
    else:
        _backward(scratch.shape[1], *arguments)
