"""Linear prediction by the autocorrelation method: a frame's spectrum is modelled as gain / |A|,

with A(z) = 1 + a1 / z + ... + ap / z^p. All sums are in float64, with a frame in each lane.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from earmark.core.checks import check_choice, check_integer
from earmark.core.jit import inline, kernel, subroutine
from earmark.core.lane_math import log, sqrt
from earmark.core.lanes import LANES, aligned_zeros, convert, load, splat, store
from earmark.features.bands import scatter_frames
from earmark.features.feature import Stage, numbered
from earmark.features.framewise import Framewise
from earmark.features.framing import whole_tiles
from earmark.features.front_end import extract
from earmark.features.spectrum import Shaping, Spectrum, gather_frames, shaping_of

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
        check_choice("form", self.form, _FORMS)

    def columns(self, rate: int) -> list[str]:
        if self.form == "cepstra":
            return numbered("lpcc", self.order + 1)
        return ["lpc_gain", *numbered("lpc" if self.form == "coefficients" else "reflection", self.order, 1)]

    def measure(self, rate: int) -> Stage:
        clock, form = self.clock(rate), _FORMS.index(self.form)
        check_integer("order", self.order, high=clock.window - 1)
        shaping = shaping_of(Spectrum(clock, self.taper, self.preemphasis))
        length, terms = whole_tiles(clock.window), self.order + 4

        def measure(signal: np.ndarray, rows: np.ndarray) -> None:
            wide = aligned_zeros((length + 5 * terms, LANES), np.float64)
            frames, tables = wide[: length + terms], wide[length + terms :].reshape(4, terms, LANES)
            _predict(signal, clock.hop, shaping, form, aligned_zeros((length, LANES)), frames, tables, rows)

        return measure


def lpc(samples: Any, rate: int, **options: Any) -> np.ndarray:
    """Float32 (frames, order + 1): the gain, then a1 to ap. The options are those of `LPC`."""
    return extract(LPC, options, samples, rate)


@inline
def _row(table: np.ndarray, row: int) -> Any:
    return load(table, row * LANES, 2)  # float64 takes two registers


@subroutine
def _autocorrelate(frames: np.ndarray, length: int, order: int, products: np.ndarray) -> None:
    """`frames` has zeros past `length`."""
    for lag in range(len(products)):
        store(products, lag * LANES, splat(0, products, 2))
    for first in range(0, length, _SPAN):
        for lag in range(0, order + 1, 4):
            sum0, sum1 = _row(products, lag), _row(products, lag + 1)
            sum2, sum3 = _row(products, lag + 2), _row(products, lag + 3)
            for n in range(first, min(first + _SPAN, length)):
                value = _row(frames, n)
                sum0 += value * _row(frames, n + lag)
                sum1 += value * _row(frames, n + lag + 1)
                sum2 += value * _row(frames, n + lag + 2)
                sum3 += value * _row(frames, n + lag + 3)
            store(products, lag * LANES, sum0)
            store(products, (lag + 1) * LANES, sum1)
            store(products, (lag + 2) * LANES, sum2)
            store(products, (lag + 3) * LANES, sum3)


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
    shaping: Shaping,
    form: int,
    tile: np.ndarray,
    frames: np.ndarray,
    tables: np.ndarray,
    rows: np.ndarray,
) -> None:
    """`tables` has room for the result in each form, and then for the autocorrelation."""
    length, order = len(shaping.weights), rows.shape[1] - 1
    for first in range(0, len(rows), LANES):
        gather_frames(signal, first, hop, shaping, tile)
        for at in range(0, length * LANES, LANES):
            store(frames, at, convert(load(tile, at) * 2, frames))  # `shaping` holds half the taper
        _autocorrelate(frames, length, order, tables[3])
        _levinson_durbin(tables[3], order, tables[0], tables[_REFLECTION])
        if form == _CEPSTRA:
            _cepstra(tables[0], order, tables[_CEPSTRA])
        for n in range(order + 1):
            store(tile, n * LANES, convert(_row(tables[form], n), tile))
        scatter_frames(tile, rows, first)
