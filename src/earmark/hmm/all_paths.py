"""The forward and backward recursions, which sum over all paths.

    filtered[t, i]      = predicted[t, i] * b[t, i], rescaled when its sum drifts
    predicted[t + 1, j] = sum over i of filtered[t, i] * a[i, j]
    posterior[t, i]     = filtered[t, i] * sum over j of a[i, j] * posterior[t + 1, j] / predicted[t + 1, j]

Scaling is fast, but it loses a state that falls far behind, and that state may yet win. So a prediction too
small to trust is summed again in logarithms. If it is too small for a float it is kept as its logarithm, which
the sign gives away. Every cell is therefore exact, and only those far behind cost more.
"""

import math

import numpy as np

from earmark.core.jit import inline, kernel, subroutine
from earmark.core.lane_math import exp, log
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

# The scaled sums drop terms below about 1e-290, and are then multiplied by at most 1 / LEAST_TOTAL.
TRUSTED = 1e-200
LEAST_TOTAL = 1e-60
LEAST_PLAIN_LOG = -667.0
NEGLIGIBLE = 1e-100  # a posterior below this is 0, so that later products are not denormal
SCRATCH_ROWS = 6


@inline
def _encode(log_value: float) -> float:
    return math.exp(log_value) if log_value > LEAST_PLAIN_LOG else log_value


@subroutine
def _log_filtered(
    predicted: np.ndarray, step: int, scores: np.ndarray, row: int, shift: float, out: np.ndarray
) -> None:
    """out = log predicted[step] + scores[row] - shift. Both have a row of `scores.shape[1]` values a step."""
    n_states = scores.shape[1]
    for state in range(0, n_states, BLOCK):
        value = load_first(predicted, step * n_states + state, n_states - state)
        score = load_first(scores, row * n_states + state, n_states - state)
        store(out, state, where(value < 0, value, log(value)) + (score - shift))


@subroutine
def _normalise_logs(logs: np.ndarray, out: np.ndarray) -> float:
    """Write the shares that the logarithms stand for, and return the logarithm of their total."""
    peaks, sums = splat(-np.inf, logs), splat(0, logs)
    for state in range(0, len(logs), BLOCK):
        peaks = maximum(peaks, load(logs, state))
    peak = lane_max(peaks)
    if peak == -np.inf:
        return peak
    for state in range(0, len(logs), BLOCK):
        share = exp(load(logs, state) - peak)
        store(out, state, share)
        sums += share
    total = lane_sum(sums)
    for state in range(0, len(logs), BLOCK):
        store(out, state, load(out, state) * (1 / total))
    return peak + math.log(total)


@inline
def _log_inflow(inflow: Inflow, log_filtered: np.ndarray, state: int) -> float:
    peak, total = -np.inf, 1.0
    for arc in range(np.uint64(inflow.bounds[state]), np.uint64(inflow.bounds[state + 1])):
        term = log_filtered[np.uint64(inflow.sources[arc])] + inflow.log_weights[arc]
        # A term 40 below the largest cannot change a float64 sum.
        if term > peak + 40:
            peak, total = term, 1.0
        elif term > peak - 40:
            total += math.exp(term - peak)
    return peak if total == 1 else peak + math.log(total)


@subroutine
def _repair(inflow: Inflow, log_filtered: np.ndarray, predicted: np.ndarray) -> None:
    for state in range(len(inflow.bounds) - 1):
        if predicted[state] < TRUSTED:
            predicted[state] = _encode(_log_inflow(inflow, log_filtered, state))


@subroutine
def _forward(
    blocks: Blocks,
    inflow: Inflow,
    log_ends: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    first: int,
    stop: int,
    scratch: np.ndarray,
    predictions: np.ndarray,
    lattice: np.ndarray,
) -> float:
    """One sequence's log-likelihood. The lattice gets filtered values, and the posterior of the last step."""
    bounds, sources, weights, _ = blocks
    predicted, upcoming, filtered, logs = scratch[0], scratch[1], scratch[2], scratch[3]
    padding, limits = scratch[4], scratch[5]
    n_states, width = scores.shape[1], len(filtered)
    for state in range(width):
        predicted[state] = _encode(log_ends[0, state])
        padding[state] = 0 if state < n_states else -np.inf
        is_entered = state < n_states and inflow.bounds[state] < inflow.bounds[state + 1]
        limits[state] = TRUSTED if is_entered else 0
    log_likelihood = 0.0
    for step in range(first, stop - 1):
        row = rows[step] if len(rows) else step
        peaks, sums = splat(-np.inf, scratch), splat(0, scratch)
        for state in range(0, width, BLOCK):
            score = load_first(scores, row * n_states + state, n_states - state) + load(padding, state)
            store(logs, state, score)
            peaks = maximum(peaks, score)
        shift = lane_max(peaks)
        for state in range(0, width, BLOCK):
            value = maximum(load(predicted, state), 0) * exp(load(logs, state) - shift)
            store(filtered, state, value)
            sums += value
        total = lane_sum(sums)
        if not 1e-20 < total < 1e3:
            if total > LEAST_TOTAL:
                for state in range(0, width, BLOCK):
                    store(filtered, state, load(filtered, state) * (1 / total))
                shift += math.log(total)
            else:
                _log_filtered(predicted, 0, scores, row, 0.0, logs)
                shift = _normalise_logs(logs, filtered)
                if shift == -np.inf:
                    return shift
        log_likelihood += shift
        doubtful = 0
        for block in range(len(bounds) - 1):
            even = odd = splat(0, scratch)
            term, last = bounds[block], bounds[block + 1] - 1
            while term < last:
                even += load(weights, term * BLOCK) * filtered[sources[np.uint64(term)]]
                odd += load(weights, (term + 1) * BLOCK) * filtered[sources[np.uint64(term + 1)]]
                term += 2
            if term == last:
                even += load(weights, term * BLOCK) * filtered[sources[np.uint64(term)]]
            state = block * BLOCK
            store(upcoming, state, even + odd)
            doubtful |= mask_bits(even + odd < load(limits, state))
            if len(lattice):
                store_first(predictions, step * n_states + state, load(predicted, state), n_states - state)
                store_first(lattice, step * n_states + state, load(filtered, state), n_states - state)
        if doubtful:
            _log_filtered(predicted, 0, scores, row, shift, logs)
            _repair(inflow, logs, upcoming)
        predicted, upcoming = upcoming, predicted
    _log_filtered(predicted, 0, scores, rows[stop - 1] if len(rows) else stop - 1, 0.0, logs)
    for state in range(n_states):
        logs[state] += log_ends[1, state]
    log_likelihood += _normalise_logs(logs, filtered)
    for state in range(n_states if len(lattice) else 0):
        predictions[stop - 1, state], lattice[stop - 1, state] = predicted[state], filtered[state]
    return log_likelihood


@subroutine
def _share_back(
    inflow: Inflow,
    log_filtered: np.ndarray,
    predicted: np.ndarray,
    later: np.ndarray,
    posterior: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Share the posterior of each state with an untrusted prediction among its sources."""
    for state in range(len(predicted)):
        if predicted[state] < TRUSTED and later[state] > NEGLIGIBLE:
            total = _log_inflow(inflow, log_filtered, state)
            for arc in range(inflow.bounds[state], inflow.bounds[state + 1]):
                source = inflow.sources[arc]
                share = later[state] * math.exp(log_filtered[source] + inflow.log_weights[arc] - total)
                posterior[source] += share
                counts[inflow.numbers[arc]] += share


@kernel
def forward_pass(
    blocks: Blocks,
    inflow: Inflow,
    log_ends: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    scratch: np.ndarray,
    predictions: np.ndarray,
    lattice: np.ndarray,
    log_likelihoods: np.ndarray,
) -> None:
    """Score the sequences between `edges`. With a lattice of no rows, nothing is kept for `backward_pass`."""
    for sequence in range(len(edges) - 1):
        first, stop = edges[sequence], edges[sequence + 1]
        log_likelihoods[sequence] = _forward(
            blocks, inflow, log_ends, scores, rows, first, stop, scratch, predictions, lattice
        )


@subroutine
def _backward(
    blocks: Blocks,
    inflow: Inflow,
    scores: np.ndarray,
    rows: np.ndarray,
    first: int,
    stop: int,
    scratch: np.ndarray,
    predictions: np.ndarray,
    lattice: np.ndarray,
    products: np.ndarray,
    counts: np.ndarray,
) -> None:
    bounds, targets, weights, _ = blocks
    later, posterior, ratios, logs = scratch[0], scratch[1], scratch[2], scratch[3]
    n_states, width = scores.shape[1], len(later)
    for state in range(0, width, BLOCK):
        store(later, state, load_first(lattice, (stop - 1) * n_states + state, n_states - state))
    for step in range(stop - 2, first - 2, -1):
        doubtful = 0
        for state in range(0, width, BLOCK):
            offset, value = (step + 1) * n_states + state, load(later, state)
            predicted = load_first(predictions, offset, n_states - state)
            store(ratios, state, value * where(predicted < TRUSTED, 0, 1 / predicted))
            doubtful |= mask_bits((predicted < TRUSTED) & (value > NEGLIGIBLE))
            store_first(lattice, offset, where(value > NEGLIGIBLE, value, 0), n_states - state)
        if step < first:
            break
        for block in range(len(bounds) - 1):
            state = block * BLOCK
            filtered = load_first(lattice, step * n_states + state, n_states - state)
            even = odd = splat(0, scratch)
            for term in range(np.uint64(bounds[block]), np.uint64(bounds[block + 1])):
                ratio, offset = ratios[targets[term]], np.int64(term) * BLOCK
                even, odd = odd, even + load(weights, offset) * ratio
                store(products, offset, load(products, offset) + filtered * ratio)
            store(posterior, state, filtered * (even + odd))
        if doubtful:
            _log_filtered(predictions, step, scores, rows[step] if len(rows) else step, 0.0, logs)
            _share_back(inflow, logs, predictions[step + 1], later, posterior, counts)
        later, posterior = posterior, later


@kernel
def backward_pass(
    blocks: Blocks,
    inflow: Inflow,
    scores: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    scratch: np.ndarray,
    predictions: np.ndarray,
    lattice: np.ndarray,
    products: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Turn the lattice into posteriors. A transition is expected `counts` + its weight * `products` times."""
    for sequence in range(len(edges) - 1):
        first, stop = edges[sequence], edges[sequence + 1]
        _backward(blocks, inflow, scores, rows, first, stop, scratch, predictions, lattice, products, counts)
