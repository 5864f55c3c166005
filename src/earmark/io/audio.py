"""Reading the sound of any audio or video file, as a stream of blocks."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, BinaryIO, Self

import av
import numpy as np

from earmark.core.errors import AudioError, DataError
from earmark.core.samples import Downmixer, Resampler, to_float
from earmark.io.audio_container import RawFormat, choose_track, open_container

Source = str | os.PathLike[str] | BinaryIO


class AudioReader:
    def __init__(
        self,
        source: Source,
        rate: int | None = None,
        *,
        start: float | None = None,
        end: float | None = None,
        mono: bool = True,
        dtype: Any = np.float32,
        track: int | None = None,
        raw: RawFormat | None = None,
    ) -> None:
        self._resources = contextlib.ExitStack()
        if isinstance(source, str | os.PathLike):
            source = self._resources.enter_context(open(source, "rb"))  # noqa: SIM115
        self.name = str(getattr(source, "name", "the stream"))
        try:
            self._container = self._resources.enter_context(open_container(source, raw))
            self._stream = choose_track(self._container, track)
        except AudioError as error:
            self.close()
            raise AudioError(f"{self.name}: {error}") from error
        codec = self._stream.codec_context
        self.source_rate, self.channels, self.layout = codec.sample_rate, codec.channels, codec.layout.name
        self.codec, self.sample_format = codec.name, codec.format.packed.name
        self.rate = rate or self.source_rate
        self.duration = self._container.duration and self._container.duration / 1e6
        self._start, self._end, self._mono, self._dtype = start, end, mono, dtype

    def __iter__(self) -> Iterator[np.ndarray]:
        first = round((self._start or 0) * self.rate)
        last = None if self._end is None else round(self._end * self.rate)
        position = 0
        try:
            for block in self._blocks():
                part = block[max(first - position, 0) : None if last is None else max(last - position, 0)]
                position += len(block)
                if len(part):
                    yield part
        except (DataError, av.FFmpegError) as error:
            raise AudioError(f"{self.name}: {error}") from error

    def _blocks(self) -> Iterator[np.ndarray]:
        downmixer = Downmixer(self.source_rate)
        resampler = Resampler(self.source_rate, self.rate, None if self._mono else self.channels, self._dtype)
        for frame in self._frames():
            array = frame.to_ndarray()
            columns = array.T if frame.format.is_planar else array.reshape(-1, self.channels)
            yield resampler.push(
                downmixer.push_columns(columns) if self._mono else to_float(columns, self._dtype)
            )
        if self._mono:
            yield resampler.push(downmixer.flush())
        yield resampler.flush()

    def _frames(self) -> Iterator[av.AudioFrame]:
        fifo = av.AudioFifo()
        for frame in self._container.decode(self._stream):
            frame.pts = None
            fifo.write(frame)
            yield from fifo.read_many(1 << 17)
        yield from fifo.read_many(1 << 17, partial=True)

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_audio(
    source: Source, rate: int | None = None, start: float | None = None, end: float | None = None
) -> tuple[np.ndarray, int]:
    """Mono float32 samples, and their rate."""
    with AudioReader(source, rate, start=start, end=end) as reader:
        return np.concatenate([np.empty(0, np.float32), *reader]), reader.rate
