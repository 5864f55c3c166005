"""Running a graph of stages over samples, a block at a time, so that its tiles stay in the cache."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from earmark.core.errors import DataError
from earmark.core.samples import Downmixer, Resampler, as_columns
from earmark.features.feature import Feature, Node
from earmark.features.framing import whole_tiles

_BLOCK_VALUES = 2**18  # the samples in all the frames of one block
_NO_SAMPLES = np.empty(0, np.float32)


class _Graph(NamedTuple):
    nodes: list[tuple[Node, list[int]]]  # each with the places of its inputs; place 0 holds the samples
    outputs: list[int]
    widths: list[int]
    block: int


@lru_cache(128)
def _graph(features: tuple[Feature, ...], rate: int) -> _Graph:
    places: dict[Node, int] = {}
    nodes: list[tuple[Node, list[int]]] = []

    def place(node: Node) -> int:
        if node not in places:
            nodes.append((node, [place(source) for source in node.sources(rate)] or [0]))
            places[node] = len(nodes)
        return places[node]

    outputs = [place(feature) for feature in features]
    clocks = [node.clock(rate) for node, inputs in nodes if inputs == [0]]
    block = min(whole_tiles(_BLOCK_VALUES // max(clock.window, clock.hop)) * clock.hop for clock in clocks)
    return _Graph(nodes, outputs, [len(feature.columns(rate)) for feature in features], block)


class SeparateStream:
    """Gives a list with one array (frames, columns) for each feature, each on its own clock."""

    def __init__(self, features: tuple[Feature, ...], rate: int, source_rate: int) -> None:
        self._features, self._rate, self._source_rate = features, rate, source_rate
        self._graph = _graph(features, rate)
        self._stages = [(node.stage(rate), inputs) for node, inputs in self._graph.nodes]
        self._downmixer = Downmixer(source_rate)
        self._resampler = None if source_rate == rate else Resampler(source_rate, rate)
        self._ended = False

    def push(self, samples: Any) -> list[np.ndarray]:
        """The frames that these samples complete."""
        return self._joined(samples, last=False)

    def flush(self) -> list[np.ndarray]:
        """The remaining frames. It ends the stream."""
        return self._joined(_NO_SAMPLES, last=True)

    def whole(self, samples: Any) -> list[np.ndarray]:
        """`push` and `flush` in one, into arrays that are allocated once."""
        columns = as_columns(samples)
        if len(columns) <= self._graph.block:
            return self._joined(columns, last=True)
        length = -(-len(columns) * self._rate // self._source_rate) + 1
        results = [
            np.empty((feature.clock(self._rate).count(length), width), np.float32)
            for feature, width in zip(self._features, self._graph.widths, strict=True)
        ]
        filled = [0] * len(results)
        for blocks in self._blocks(columns, last=True):
            for index, rows in enumerate(blocks):
                results[index][filled[index] : filled[index] + len(rows)] = rows
                filled[index] += len(rows)
        return [rows[:count] for rows, count in zip(results, filled, strict=True)]

    def _joined(self, samples: Any, last: bool) -> list[np.ndarray]:
        parts = list(self._blocks(as_columns(samples), last))
        return parts[0] if len(parts) == 1 else [np.concatenate(each) for each in zip(*parts, strict=True)]

    def _blocks(self, columns: np.ndarray, last: bool) -> Iterator[list[np.ndarray]]:
        if self._ended:
            raise DataError("this stream was flushed: start a new one")
        self._ended = last
        size = max(1, self._graph.block * self._source_rate // self._rate)
        for start in range(0, max(1, len(columns)), size):
            ends = last and start + size >= len(columns)
            values = [self._mono(columns[start : start + size], ends)]
            for stage, inputs in self._stages:
                values.append(stage(*[values[place] for place in inputs], ends))
            yield [values[place] for place in self._graph.outputs]

    def _mono(self, columns: np.ndarray, last: bool) -> np.ndarray:
        mono = self._downmixer.push_columns(columns)
        if last and columns.shape[1] > 1:
            mono = np.concatenate([mono, self._downmixer.flush()])
        if self._resampler:
            mono = self._resampler.push(mono)
            if last:
                mono = np.concatenate([mono, self._resampler.flush()])
        return mono


class Stream:
    """Gives one array (frames, columns). The rows do not depend on how the samples are cut into pushes."""

    def __init__(self, feature: Feature, rate: int, source_rate: int) -> None:
        self._stream = SeparateStream((feature,), rate, source_rate)

    def push(self, samples: Any) -> np.ndarray:
        """The frames that these samples complete."""
        return self._stream.push(samples)[0]

    def flush(self) -> np.ndarray:
        """The remaining frames. It ends the stream."""
        return self._stream.flush()[0]
