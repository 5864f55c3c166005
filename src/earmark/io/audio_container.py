"""Opening a recording: its bytes, its container, and the track to play."""

from dataclasses import dataclass
from typing import BinaryIO

import av
from av.container import InputContainer

from earmark.core.checks import check_choice, check_integer
from earmark.core.errors import AudioError
from earmark.core.samples import MAX_CHANNELS, check_rate

ENCODINGS = ("s16le", "s16be", "s24le", "s32le", "f32le", "f64le", "u8", "alaw", "mulaw")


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


def open_container(file: BinaryIO, raw: RawFormat | None) -> InputContainer:
    # FFmpeg gets this one file and may open nothing else, so a playlist leads nowhere.
    options = {"protocol_whitelist": "none", "max_probe_packets": "1"}
    if raw:
        options |= {"sample_rate": str(raw.rate), "ch_layout": f"{raw.channels}C"}
    if file.seekable():
        options["max_size"] = str(1 << 18)  # bytes in a WAV packet
    try:
        return av.open(
            file,
            "r",
            format=raw.encoding if raw else None,
            container_options=options,
            metadata_errors="replace",
            buffer_size=1 << 16,
        )
    except av.FFmpegError as error:
        raise AudioError("is not audio or video in a known format") from error


def choose_track(container: InputContainer, track: int | None) -> av.AudioStream:
    tracks = container.streams.audio
    if not tracks:
        raise AudioError("has no audio")
    return tracks[(track or 1) - 1]
