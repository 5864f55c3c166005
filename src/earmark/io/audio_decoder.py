"""Decoding one track onto the time axis that a player shows.

Stated lengths are never trusted. Where sound is missing or damaged, silence stands in for it, so that all
that follows keeps its time.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import av
import numpy as np
from av.stream import Disposition

from earmark.core.errors import AudioError
from earmark.core.samples import MAX_CHANNELS, MAX_RATE, MIN_RATE
from earmark.io.audio_container import (
    ByteSource,
    RawFormat,
    choose_tracks,
    open_container,
    select_stream,
    unreadable,
)
from earmark.io.wav_header import inspect_wav

_PIECE = 1 << 20  # samples, over all channels
_LIVE_PIECE = 0.1  # seconds
_JITTER = 0.1  # seconds by which a timestamp may miss the count of samples
_LONGEST_GAP, _LONGEST_BROADCAST_GAP = 3600, 600  # seconds; a longer jump is a clock that was reset
_RETRIES = 100

# Bare runs of frames, with no timestamps: only the bytes that were lost tell how much time was.
_BARE_FORMATS = {"mp3", "aac", "ac3", "eac3", "loas", "dts"}
_LARGEST_MP3_FRAME = 2881
_EXACT_LENGTH_FORMATS = {"flac", "mov", "matroska", "aiff", "caf", "w64"}
_EXACT_SEEK_FORMATS = {"wav", "w64", "aiff", "caf", "flac", "mov"}
_TAG = re.compile(rb"ID3[\2-\4]\0.([\0-\x7f]{4})|APETAGEX.{4}(.{4})|^TAG|LYRICSBEGIN", re.DOTALL)
_DTYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class Piece(NamedTuple):
    samples: np.ndarray  # (samples, channels), in the decoder's own type
    rate: int


class Faults:
    """Where a recording is damaged, in bounded memory."""

    def __init__(self) -> None:
        self.remarks: list[str] = []
        self._times: list[float] = []
        self._count, self._latest = 0, -np.inf

    def mark(self, time: float) -> None:
        if time > self._latest + 1:
            self._count += 1
            self._times = [*self._times, time][:3]
        self._latest = time

    def messages(self) -> list[str]:
        if not self._count:
            return self.remarks
        places = ", ".join(f"{time:.1f} s" for time in self._times)
        more = f" and {self._count - 3:,} more places" if self._count > 3 else ""
        return [f"sound is damaged or missing at {places}{more}", *self.remarks]


class TrackDecoder:
    """Opens a track and decodes its first frame, since only that tells the true rate and channels."""

    def __init__(self, source: ByteSource, track: int | None, raw: RawFormat | None, faults: Faults) -> None:
        self._source, self._faults = source, faults
        self._head, self._wav = source.peek(0, 16), inspect_wav(source)
        if self._wav.big_endian and not raw:
            raw = self._wav.big_endian
            source.narrow(self._wav.offset, None if self._wav.runs_on else self._wav.length)
        self._container = open_container(source, raw, self._wav.runs_on)
        self.tracks = choose_tracks(self._container, track)
        self._stream = select_stream(self._container, self.tracks[0])
        self._format = self._container.format.name.split(",")[0]
        self._has_video = any(
            Disposition.attached_pic not in video.disposition for video in self._container.streams.video
        )
        self.duration = (self._container.duration or 0) / av.time_base or None
        self._clock = 0.0  # seconds of sound so far
        self._lost_bytes = 0
        self._frames = self._decode()

        first, codec = next(self._frames, None), self._stream.codec_context
        if first is None and (
            self._lost_bytes or not codec.format or self._format in {*_BARE_FORMATS, "mov"}
        ):
            raise unreadable(source, self._head)
        self._frames = itertools.chain([first] if first else [], self._frames)
        sample = first or codec
        self.rate, self.layout, self.channels = (
            sample.sample_rate,
            sample.layout.name,
            sample.layout.nb_channels,
        )
        self.codec, self.sample_format = codec.name, sample.format.packed.name
        _check_limits(self.rate, self.channels)

    def close(self) -> None:
        self._container.close()

    def pieces(self, begin: int = 0) -> Iterator[Piece]:
        """The sound from second `begin` on."""
        try:
            sought = self._seek(begin)
            skipped = 0.0
            for samples, rate in self._timeline(sought):
                unwanted = min(len(samples), max(0, round((begin - self._first_time - skipped) * rate)))
                skipped += unwanted / rate
                if unwanted < len(samples):
                    yield Piece(samples[unwanted:], rate)
            self._check_ending()
        finally:
            self.close()

    def _seek(self, begin: int) -> bool:
        if begin < 10 or self._source.live or self._format not in _EXACT_SEEK_FORMATS or self._wav.runs_on:
            return False
        if (self._format != "mov" and not self.codec.startswith(("pcm_", "flac"))) or self._has_video:
            return False
        if begin >= (self.duration or 0) or self._container.start_time:
            return False
        try:
            self._container.seek(int((begin - 1) / self._stream.time_base), stream=self._stream)
        except av.FFmpegError:
            self._container.seek(0, stream=self._stream)
        self._frames = self._decode()
        return True

    def _timeline(self, sought: bool) -> Iterator[Piece]:
        """Frames gathered into large pieces, with silence in the gaps. This loop runs for every frame."""
        fifo, rate, channels = av.AudioFifo(), self.rate, self.channels
        size = self._piece_size(rate, channels)
        timed, tick = self._format not in _BARE_FORMATS, float(self._stream.time_base or 0)
        # The timestamp of second 0. Sound may start later than the picture.
        origin = max(self._container.start_time or 0, 0) / av.time_base
        tolerance = 0.002 if self._has_video else _JITTER
        self._first_time = 0.0
        for count, frame in enumerate(self._frames):
            gap, stamp = 0.0, frame.pts
            if timed and stamp is not None:
                gap = stamp * tick - origin - self._clock
                if sought and count == 0:
                    self._first_time = self._clock = gap
                    gap = 0.0
                elif abs(gap) <= (0.002 if self._lost_bytes else tolerance):
                    gap = 0.0
                elif not self._is_continuous(gap):
                    origin, gap = origin + gap, 0.0
                elif gap < -frame.samples / rate:
                    continue  # The sound card ran ahead of the clock, or a packet came twice.
                tolerance = _JITTER
            elif self._lost_bytes:
                gap = self._lost_seconds(frame)
            if gap > 0:
                if count and gap > _JITTER:
                    self._faults.mark(self._clock)
                yield from _drain(fifo)
                yield from _silence(round(gap * rate), rate, channels)
                self._clock += round(gap * rate) / rate
            self._lost_bytes, frame.pts = 0, None
            try:
                fifo.write(frame)
            except ValueError:  # The rate, the channels or the sample type has changed.
                yield from _drain(fifo)
                fifo = av.AudioFifo()
                fifo.write(frame)
                rate, channels = frame.sample_rate, frame.layout.nb_channels
                _check_limits(rate, channels)
                size = self._piece_size(rate, channels)
            self._clock += frame.samples / rate
            while fifo.samples >= size:
                yield _as_piece(fifo.read(0 if self._source.live else size))
        yield from _drain(fifo)

    def _piece_size(self, rate: int, channels: int) -> int:
        return int(rate * _LIVE_PIECE) if self._source.live else _PIECE >> (channels - 1).bit_length()

    def _is_continuous(self, gap: float) -> bool:
        """Whether a jump in the timestamps is real, and not the start of a stream that was joined on."""
        if gap < 0:
            return gap > -1 and self._format != "ogg"
        resets = self._container.format.flags & av.format.Flags.ts_discont.value
        if gap <= (_LONGEST_BROADCAST_GAP if resets else _LONGEST_GAP):
            return True
        if self._clock:
            self._faults.mark(self._clock)
        return False

    def _lost_seconds(self, frame: av.AudioFrame) -> float:
        if not self._clock or self._format not in _BARE_FORMATS:
            return 0.0  # What precedes the first whole frame is no part of the recording.
        frame_seconds = frame.samples / frame.sample_rate
        seconds = self._lost_bytes * self._clock / max(self._position - self._lost_bytes, 1)
        return round(seconds / frame_seconds) * frame_seconds

    def _decode(self) -> Iterator[av.AudioFrame]:
        bare, tag_end = self._format in _BARE_FORMATS, 0
        largest = _LARGEST_MP3_FRAME if self._format == "mp3" else 1 << 62
        self._position = 0  # bytes of sound before this packet
        for packet in self._packets():
            size = packet.size
            if tag_end and size:
                if (packet.pos or 0) + size <= tag_end:
                    continue
            try:
                frames = packet.decode()
                spoiled = size > largest
            except av.FFmpegError:
                frames, spoiled = [], True
            if spoiled:
                # Files that were joined have tags between their frames, and a tag may hold a picture.
                if bare and (tag := _last_tag(bytes(packet))):
                    tag_end = (packet.pos or 0) + tag
                elif tag_end and (packet.pos or 0) < tag_end:
                    tag_end = 0
                else:
                    self._lost_bytes += size
                    self._position += size
                    if self._clock or not bare:
                        self._faults.mark(self._clock)
                size = 0
            yield from frames
            self._position += size

    def _packets(self) -> Iterator[av.Packet]:
        failures, position = 0, 0
        while failures < _RETRIES:
            try:
                for packet in self._container.demux(self._stream):
                    yield packet
                    failures = 0
                return
            except av.FFmpegError:
                failures += 1
                self._lost_bytes += 1
                self._faults.mark(self._clock)

    def _check_ending(self) -> None:
        stated = float((self._stream.duration or 0) * (self._stream.time_base or 0))
        if not stated and len(self._container.streams) == 1:
            stated = (self.duration or 0) - max(self._container.start_time or 0, 0) / av.time_base
        # An MP3 starts after 0 only if it has a header that states its length.
        exact = self._format in _EXACT_LENGTH_FORMATS or (self._format == "mp3" and self._stream.start_time)
        if self._wav.cut_short or (exact and not self._source.live and stated > self._clock + 0.5):
            self._faults.remarks.append(f"is cut off at {self._clock:.1f} s")
        if self._wav.joined:
            self._faults.remarks.append(
                f"another WAV file is joined on at {self._clock:.1f} s, and was not read"
            )


def _last_tag(data: bytes) -> int:
    """Where the last tag that starts in these bytes ends, or 0."""
    end = 0
    while tag := _TAG.search(data, end):
        if tag[1]:
            end = tag.end() + sum(byte << 7 * place for place, byte in enumerate(reversed(tag[1])))
        elif tag[2]:
            end = tag.start() + 32 + int.from_bytes(tag[2], "little")
        else:
            end = tag.end()
    return end


def _check_limits(rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(f"has a sample rate of {rate:,} Hz; the limits are {MIN_RATE:,} and {MAX_RATE:,}")
    if channels > MAX_CHANNELS:
        raise AudioError(f"has {channels} channels; the limit is {MAX_CHANNELS}")


def _drain(fifo: av.AudioFifo) -> Iterator[Piece]:
    if frame := fifo.read():
        yield _as_piece(frame)


def _silence(count: int, rate: int, channels: int) -> Iterator[Piece]:
    size = _PIECE // channels
    for done in range(0, count, size):
        yield Piece(np.zeros((min(size, count - done), channels), np.float32), rate)


def _as_piece(frame: av.AudioFrame) -> Piece:
    dtype, channels = _DTYPES[frame.format.packed.name], frame.layout.nb_channels
    if frame.format.is_planar and channels > 1:
        samples = np.stack([np.frombuffer(plane, dtype, frame.samples) for plane in frame.planes]).T
    else:
        samples = np.frombuffer(frame.planes[0], dtype, frame.samples * channels).reshape(-1, channels)
    return Piece(samples, frame.sample_rate)
