"""Linear prediction by the autocorrelation method: a frame's spectrum is modelled as gain / |A|,

with A(z) = 1 + a1 / z + ... + ap / z^p. All sums are in float64, with a frame in each lane.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.core.checks import check_choice, check_integer, check_number
from earmark.core.jit import inline, kernel, subroutine
from earmark.core.lane_math import log, sqrt
from earmark.core.lanes import (
    LANES,
    aligned_zeros,
    convert,
    lane_sum,
    load,
    prefetch,
    splat,
    store,
    transpose_square,
)
from earmark.features.bands import scatter_frames
from earmark.features.feature import Stage, numbered
from earmark.features.framewise import Framewise
from earmark.features.framing import taper_weights, whole_tiles
from earmark.features.front_end import extract
from earmark.features.sample_range import SAFE_ENERGY

_FORMS = ("coefficients", "reflection", "cepstra")
_REFLECTION, _CEPSTRA = _FORMS.index("reflection"), _FORMS.index("cepstra")
# White noise this far below the frame, and this much in silence, keeps the filter stable.
_NOISE_SHARE, _SILENCE = 1e-9, 1e-20
_SPAN = 128  # samples whose products are summed, for all lags, while they are in the first-level cache


@dataclass(frozen=True, kw_only=True)
class LPC(Framewise):
    """`order` + 1 columns, by `form`:

    - "coefficients": the gain, then a1 to ap;
    - "reflection": the gain, then k1 to kp, where kn is the last coefficient at order n;
    - "cepstra": ln(gain), then c1 to cp, the cepstrum of gain / A.

    The gain is the root of the prediction error's energy, so gain / |A| lies on the magnitudes of `STFT`.
    """

    order: int = 12
    form: str = "coefficients"
    taper: str = "hamming"
    preemphasis: float = 0.0

    def __post_init__(self) -> None:
        check_integer("order", self.order, high=512)
        check_number("preemphasis", self.preemphasis, low=0, high=1)
        check_choice("form", self.form, _FORMS)

    def columns(self, rate: int) -> list[str]:
        if self.form == "cepstra":
            return numbered("lpcc", self.order + 1)
        return ["lpc_gain", *numbered("lpc" if self.form == "coefficients" else "reflection", self.order, 1)]

    def measure(self, rate: int) -> Stage:
        clock, form = self.clock(rate), _FORMS.index(self.form)
        check_integer("order", self.order, high=clock.window - 1)
        taper, terms = np.zeros(whole_tiles(clock.window)), self.order + 4
        taper[: clock.window] = taper_weights(self.taper, clock.window)

        def measure(signal: np.ndarray, rows: np.ndarray) -> bool:
            tile = aligned_zeros((whole_tiles(terms), LANES))
            wide = aligned_zeros((5 * terms + _SPAN, LANES), np.float64)
            tables, recent = wide[: 4 * terms].reshape(4, terms, LANES), wide[4 * terms :]
            return _predict(
                signal, clock.hop, taper, float(self.preemphasis), form, tile, recent, tables, rows
            )

        return measure


def lpc(samples: Any, rate: int, **options: Any) -> np.ndarray:
    """Float32 (frames, order + 1): the gain, then a1 to ap. The options are those of `LPC`."""
    return extract(LPC, options, samples, rate)


@inline
def _row(table: np.ndarray, row: int) -> Any:
    return load(table, row * LANES, 2)  # float64 takes two registers


@inline
def _add_products(recent: np.ndarray, first: int, end: int, lag: int, products: np.ndarray) -> None:
    """Four lags of two samples a turn, so that most operands are loaded once and used twice."""
    sum0, sum1 = _row(products, lag), _row(products, lag + 1)
    sum2, sum3 = _row(products, lag + 2), _row(products, lag + 3)
    for n in range(first, end, 2):
        even, odd = _row(recent, n), _row(recent, n + 1)
        back0, back1, back2 = _row(recent, n - lag), _row(recent, n - lag - 1), _row(recent, n - lag - 2)
        sum0 = sum0 + even * back0 + odd * _row(recent, n - lag + 1)
        sum1 = sum1 + even * back1 + odd * back0
        sum2 = sum2 + even * back2 + odd * back1
        sum3 = sum3 + even * _row(recent, n - lag - 3) + odd * back2
    store(products, lag * LANES, sum0)
    store(products, (lag + 1) * LANES, sum1)
    store(products, (lag + 2) * LANES, sum2)
    store(products, (lag + 3) * LANES, sum3)


@subroutine
def _autocorrelate(
    signal: np.ndarray,
    hop: int,
    taper: np.ndarray,
    preemphasis: float,
    tile: np.ndarray,
    recent: np.ndarray,
    products: np.ndarray,
) -> None:
    """Of the first `LANES` frames. `recent` holds a span of tapered samples, after those that came before."""
    history = len(products)
    previous = energy = splat(0, products, 2)
    for lag in range(history):
        store(products, lag * LANES, energy)
        store(recent, (_SPAN + lag) * LANES, energy)
    for first in range(0, len(taper), _SPAN):
        length = min(_SPAN, len(taper) - first)
        for n in range(history):
            store(recent, n * LANES, _row(recent, _SPAN + n))
        for square in range(0, length, LANES):
            transpose_square(signal, first + square, hop, tile, 0, LANES)
            if first + square == 0:
                previous = convert(load(tile, 0), recent)
            for n in range(LANES):
                sample = convert(load(tile, n * LANES), recent)
                value = (sample - previous * preemphasis) * taper[np.uint64(first + square + n)]
                store(recent, (history + square + n) * LANES, value)
                previous = sample
                prefetch(signal, (LANES + n) * hop + first + square)
                energy += value * value
        for lag in range(1, history - 3, 4):
            _add_products(recent, history, history + length, lag, products)
    store(products, 0, energy)


@subroutine
def _levinson_durbin(products: np.ndarray, order: int, predictor: np.ndarray, reflection: np.ndarray) -> None:
    """Row 0 of both results is the gain."""
    error = _row(products, 0) * (1 + _NOISE_SHARE) + _SILENCE
    for n in range(1, order + 1):
        residue = _row(products, n)
        for j in range(1, n):
            residue += _row(predictor, j) * _row(products, n - j)
        k = -residue / error
        for j in range(1, n // 2 + 1):
            low, high = _row(predictor, j), _row(predictor, n - j)
            store(predictor, j * LANES, low + k * high)
            store(predictor, (n - j) * LANES, high + k * low)
        store(predictor, n * LANES, k)
        store(reflection, n * LANES, k)
        error *= 1 - k * k
    store(predictor, 0, sqrt(error))
    store(reflection, 0, sqrt(error))


@subroutine
def _cepstra(predictor: np.ndarray, order: int, cepstra: np.ndarray) -> None:
    store(cepstra, 0, log(_row(predictor, 0)))
    for n in range(1, order + 1):
        total = splat(0, cepstra, 2)
        for j in range(1, n):
            total += _row(cepstra, j) * _row(predictor, n - j) * j
        store(cepstra, n * LANES, -_row(predictor, n) - total / n)


@kernel
def _predict(
    signal: np.ndarray,
    hop: int,
    taper: np.ndarray,
    preemphasis: float,
    form: int,
    tile: np.ndarray,
    recent: np.ndarray,
    tables: np.ndarray,
    rows: np.ndarray,
) -> bool:
    """`tables` has room for the result in each form, and then for the autocorrelation."""
    order, total = rows.shape[1] - 1, splat(0, tables, 2)
    for first in range(0, len(rows), LANES):
        _autocorrelate(signal[first * hop :], hop, taper, preemphasis, tile, recent, tables[3])
        total += _row(tables[3], 0)
        _levinson_durbin(tables[3], order, tables[0], tables[_REFLECTION])
        if form == _CEPSTRA:
            _cepstra(tables[0], order, tables[_CEPSTRA])
        for n in range(order + 1):
            store(tile, n * LANES, convert(_row(tables[form], n), tile))
        scatter_frames(tile, rows, first)
    return lane_sum(total) < SAFE_ENERGY
