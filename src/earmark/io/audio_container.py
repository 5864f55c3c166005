"""Opening a recording: its bytes, its container, and the tracks to play."""

import os
import re
from dataclasses import dataclass
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Discard, Disposition

from earmark.core.checks import check_choice, check_integer
from earmark.core.errors import AudioError
from earmark.core.samples import MAX_CHANNELS, check_rate

ENCODINGS = (
    *(kind + order for kind in ("s16", "s24", "s32", "f32", "f64") for order in ("le", "be")),
    *("u8", "alaw", "mulaw"),
)

_PLAYLIST = re.compile(rb"\W*(EXTM3U|playlist\]|ffconcat)", re.IGNORECASE)


@dataclass(frozen=True)
class RawFormat:
    """How to read samples that come with no header."""

    rate: int
    channels: int = 1
    encoding: str = "s16le"

    def __post_init__(self) -> None:
        check_rate(self.rate)
        check_integer("channels", self.channels, high=MAX_CHANNELS)
        check_choice("encoding", self.encoding, ENCODINGS)


class ByteSource:
    """A file from where it stands, as FFmpeg wants it. A pipe gives what has arrived, and does not wait."""

    def __init__(self, file: BinaryIO) -> None:
        self.name = str(getattr(file, "name", ""))  # The extension tells formats that have no header.
        self.live = not (hasattr(file, "seekable") and file.seekable())
        self._file, self._read = file, getattr(file, "read1", file.read)
        self._head = b""
        self._start = self.size = 0
        if not self.live:
            self._start = file.tell()
            self.size = file.seek(0, os.SEEK_END) - self._start
            file.seek(self._start)

    def peek(self, offset: int, count: int) -> bytes:
        """Bytes at an offset. On a pipe, only before the first `read`."""
        if self.live:
            while len(self._head) < offset + count and (more := self._read(1 << 16)):
                self._head += more
            return self._head[offset : offset + count]
        position = self._file.tell()
        self._file.seek(self._start + min(offset, self.size))
        found = self._file.read(count)
        self._file.seek(position)
        return found

    def narrow(self, offset: int, size: int | None = None) -> None:
        """From now on, be only the bytes from `offset`, and stand at the first. A pipe keeps its end."""
        if self.live:
            self._head = self._head[offset:]
        else:
            self._start, self.size = self._start + offset, min(size or self.size, self.size - offset)
            self.seek(0)

    def read(self, count: int) -> bytes:
        if self._head:
            first, self._head = self._head[:count], self._head[count:]
            return first
        return self._read(count if self.live else max(0, min(count, self.size - self.tell())))

    def seekable(self) -> bool:
        return not self.live

    def tell(self) -> int:
        return self._file.tell() - self._start

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self.tell(), self.size)[whence]
        if not 0 <= target < 1 << 43:
            return -1
        return self._file.seek(self._start + target) - self._start


def open_container(source: ByteSource, raw: RawFormat | None, ignore_length: bool = False) -> InputContainer:
    head = source.peek(0, 16)
    if not head:
        raise AudioError("is empty")
    if _PLAYLIST.match(head):
        raise AudioError("is a playlist, not a recording")
    # FFmpeg gets this one file and may open nothing else, so no kind of playlist leads anywhere.
    options = {"protocol_whitelist": "none", "max_probe_packets": "1", "ignore_length": f"{ignore_length:d}"}
    if raw:
        options |= {"sample_rate": str(raw.rate), "ch_layout": f"{raw.channels}C"}
    options |= {"analyzeduration": "1000000"} if source.live else {"max_size": str(1 << 19)}
    try:
        return av.open(
            source,  # type: ignore[call-overload]
            "r",
            format=raw.encoding if raw else None,
            container_options=options,
            metadata_errors="replace",
            buffer_size=1 << 16,
        )
    except av.FFmpegError as error:
        raise unreadable(source, head) from error


def unreadable(source: ByteSource, head: bytes) -> AudioError:
    if head[4:8] == b"ftyp":
        if source.live:
            return AudioError("is an MP4 file with its index at the end, which cannot be read from a pipe")
        return AudioError("is an MP4 file with a missing or damaged index, as when a recording is cut off")
    return AudioError("is not audio or video in a known format")


def choose_tracks(container: InputContainer, track: int | None) -> list[int]:
    """The audio track that a player plays, counted from 1; or several, if each is a channel of one sound."""
    streams = container.streams.audio
    if not streams:
        raise AudioError("has no audio")
    if track is not None:
        if track > len(streams):
            raise AudioError(f"has no audio track {track}, only {len(streams)}")
        return [track]
    usable = {number: stream for number, stream in enumerate(streams, 1) if stream.codec_context}
    if not usable:
        raise AudioError("has audio in an encoding that cannot be decoded")
    # Cameras and broadcast files keep each channel in an uncompressed track of its own.
    kinds = {(s.codec_context.name[:4], s.channels, s.sample_rate, s.language) for s in usable.values()}
    if len(kinds) == 1 and kinds.pop()[:2] == ("pcm_", 1):
        return list(usable)[:MAX_CHANNELS]
    return [max(usable, key=lambda number: Disposition.default in usable[number].disposition)]


def select_stream(container: InputContainer, track: int) -> av.AudioStream:
    """The track's stream. The demuxer will pass over the others, such as video."""
    chosen = container.streams.audio[track - 1]
    if chosen.codec_context is None:
        raise AudioError("has audio in an encoding that cannot be decoded")
    for stream in container.streams:
        if stream is not chosen:
            stream.discard = Discard.all
    return chosen
