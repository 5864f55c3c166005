"""A small convolutional network over time and frequency, run as a stream."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.core.checks import check_array, check_integer
from earmark.core.errors import DataError
from earmark.core.jit import kernel
from earmark.core.lanes import aligned_zeros, lane_count, load, maximum, store
from earmark.core.matrices import multiply
from earmark.io.model_file import Saveable

CHANNEL_MULTIPLE = 16  # fills whole registers on any processor
_TILE = 32  # rows whose inputs and outputs stay in the first cache


@dataclass(frozen=True, eq=False)
class Convolution(Saveable):
    """One layer, from (rows, bands, inputs) to (rows / stride, bands / band_stride, outputs).

    out[t, f] = bias + sum of in[t stride + i dilation - past, f band_stride + j - below] @ weights[i, j]

    Whatever lies outside the input is 0. A `rectified` layer then drops negative values, and a `residual` one
    adds its input.
    """

    weights: np.ndarray  # (taps, band taps, inputs, outputs)
    bias: np.ndarray
    stride: int = 1
    band_stride: int = 1
    dilation: int = 1
    past: int = 0
    below: int = 0
    rectified: bool = True
    residual: bool = False

    def __post_init__(self) -> None:
        check_array("weights", self.weights, (None, None, None, None))
        taps, band_taps, inputs, outputs = self.weights.shape
        check_array("bias", self.bias, (outputs,))
        check_integer("stride", self.stride, high=taps)
        check_integer("band_stride", self.band_stride, high=band_taps)
        check_integer("dilation", self.dilation, high=1024)
        check_integer("past", self.past, low=0, high=self.span - 1)
        check_integer("below", self.below, low=0, high=band_taps - 1)
        if outputs % CHANNEL_MULTIPLE:
            raise DataError(f"a layer's outputs must be a multiple of {CHANNEL_MULTIPLE}, not {outputs}")
        if self.residual and (inputs, self.stride, self.band_stride) != (outputs, 1, 1):
            raise DataError("a residual layer must keep the shape of its input")

    @cached_property
    def span(self) -> int:
        """The input rows that one output row reaches over."""
        return (len(self.weights) - 1) * self.dilation + 1

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        weights = aligned_zeros(self.weights.shape)
        weights[...] = self.weights
        return weights.reshape(len(weights), -1, weights.shape[3]), self.bias.astype(np.float32)

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """The output rows whose whole span lies in float32 `rows`, which start with the `past` ones."""
        count = max(0, (len(rows) - self.span) // self.stride + 1)
        out = np.empty((count, rows.shape[1] // self.band_stride, len(self.bias)), np.float32)
        if count:
            flat_rows, flat_out = rows.reshape(len(rows), -1), out.reshape(count, -1)
            geometry = (
                self.stride,
                self.dilation,
                self.band_stride * rows.shape[2],
                self.below * rows.shape[2],
            )
            floor = np.float32(0 if self.rectified else -np.inf)
            _convolve(flat_rows, *self._arrays, *geometry, floor, flat_out)
        if self.residual:
            out += rows[self.past : self.past + count]
        return out


@kernel
def _convolve(
    rows: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    stride: int,
    dilation: int,
    column_stride: int,
    columns_below: int,
    floor: float,
    out: np.ndarray,
) -> None:
    """Bands and channels share one axis, so that each tap of each output band is one matrix product."""
    taps, reach, channels = weights.shape
    for first in range(0, len(out), _TILE):
        last = min(first + _TILE, len(out))
        for band in range(out.shape[1] // channels):
            start = band * column_stride - columns_below
            low, high = max(start, 0), min(start + reach, rows.shape[1])
            target = out[first:last, band * channels : (band + 1) * channels]
            for tap in range(taps):
                row = first * stride + tap * dilation
                source = rows[row : row + (last - first - 1) * stride + 1 : stride, low:high]
                multiply(source, weights[tap, low - start : high - start], target, tap > 0)
        for place in range(first * out.shape[1], last * out.shape[1], channels):
            for channel in range(0, channels, lane_count(out)):
                store(out, place + channel, maximum(load(out, place + channel) + load(bias, channel), floor))


@dataclass(frozen=True, eq=False)
class Network(Saveable):
    """Layers that turn (frames, bands) into (frames / stride, outputs)."""

    bands: int
    layers: tuple[Convolution, ...]

    def __post_init__(self) -> None:
        check_integer("bands", self.bands, high=4096)
        if not self.layers or not all(isinstance(layer, Convolution) for layer in self.layers):
            raise DataError("a network needs layers")
        channels = [1, *(len(layer.bias) for layer in self.layers)]
        if any(layer.weights.shape[2] != given for layer, given in zip(self.layers, channels, strict=False)):
            raise DataError("each layer must take the channels that the one before gives")
        if math.prod(layer.band_stride for layer in self.layers) != self.bands:
            raise DataError("the layers must bring the bands down to one")

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].bias)

    @property
    def stride(self) -> int:
        return math.prod(layer.stride for layer in self.layers)

    @property
    def lookahead(self) -> int:
        """The frames after an output row's own that it waits for."""
        frames = 0
        for layer in reversed(self.layers):
            frames = frames * layer.stride + layer.span - layer.past - layer.stride
        return frames

    def stream(self) -> "NetworkStream":
        return NetworkStream(self)


class NetworkStream:
    def __init__(self, network: Network) -> None:
        self._layers = network.layers
        bands = [network.bands]
        for layer in network.layers:
            bands.append(bands[-1] // layer.band_stride)
        self._waiting = [
            np.zeros((layer.past, count, layer.weights.shape[2]), np.float32)
            for layer, count in zip(network.layers, bands, strict=False)
        ]

    def push(self, frames: np.ndarray, *, last: bool = False) -> np.ndarray:
        """The rows that `frames` complete; all that remain, if these are the `last` frames."""
        rows = frames[:, :, None]
        for index, layer in enumerate(self._layers):
            future = [np.zeros((layer.span - 1 - layer.past, *rows.shape[1:]), np.float32)] if last else []
            inputs = np.concatenate([self._waiting[index], rows, *future], dtype=np.float32)
            rows = layer.apply(inputs)
            self._waiting[index] = inputs[len(rows) * layer.stride :]
        return rows[:, 0]
