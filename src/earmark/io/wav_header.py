"""What FFmpeg gets wrong in a WAV header: a length that is too small, and big-endian samples."""

import re
import struct
from dataclasses import dataclass

from earmark.core.errors import AudioError, OptionError
from earmark.io.audio_container import ByteSource, RawFormat

_TAG = re.compile(rb"\0?(ID3|TAG|APETAGEX)")
_CHUNK = re.compile(rb"\0?(\w[\w ]{3})(....)", re.DOTALL)
_MOST_CHUNKS, _LARGEST_CHUNK = 100, 1 << 24  # before the samples
_FLOAT, _A_LAW, _MU_LAW, _EXTENSIBLE = 3, 6, 7, 0xFFFE


@dataclass
class WavHeader:
    """The defaults stand for any other kind of file."""

    offset: int = 0  # of the samples, in bytes
    length: int = 0
    runs_on: bool = False  # The sound runs to the end of the file, whatever the length says.
    cut_short: bool = False
    joined: bool = False  # Another WAV file follows.
    big_endian: RawFormat | None = None


def inspect_wav(source: ByteSource) -> WavHeader:
    head = source.peek(0, 12)
    if head[:4] not in (b"RIFF", b"RIFX", b"RF64", b"BW64") or head[8:] != b"WAVE":
        return WavHeader()
    integer = struct.Struct(">I" if head[:4] == b"RIFX" else "<I")
    chunks = _find_chunks(source, integer)
    if b"data" not in chunks:
        return WavHeader()
    header = WavHeader(*chunks[b"data"])
    if head[:4] == b"RIFX" and b"fmt " in chunks:
        header.big_endian = _big_endian_format(source.peek(chunks[b"fmt "][0], 28))
    file_end = 8 + integer.unpack(head[4:8])[0]
    if b"ds64" in chunks:
        sizes = source.peek(chunks[b"ds64"][0], 16)
        file_end, header.length = 8 + int.from_bytes(sizes[:8], "little"), int.from_bytes(sizes[8:], "little")

    end = header.offset + header.length
    # Programs that write to a pipe state 0, or about 2 or 4 GB.
    unknown = header.length == 0 or header.length >> 16 in (0x7FFF, 0x8000, 0xFFFF)
    if source.live:
        header.runs_on = unknown or file_end < end + 8
    elif end > source.size:
        header.cut_short = not unknown
    elif end + 8 <= source.size and not _TAG.match(after := source.peek(end, 9)):
        # A recorder that dies, and a file that passes 4 GB, leave samples where the next chunk should be.
        following = _CHUNK.match(after)
        header.runs_on = not following or end + integer.unpack(following[2])[0] > source.size
        header.joined = not header.runs_on and after.lstrip(b"\0").startswith(b"RIFF")
    return header


def _find_chunks(source: ByteSource, integer: struct.Struct) -> dict[bytes, tuple[int, int]]:
    """The offset and length of each chunk, up to that of the samples."""
    chunks: dict[bytes, tuple[int, int]] = {}
    offset = 12
    for _ in range(_MOST_CHUNKS):
        opening = source.peek(offset, 8)
        if len(opening) < 8:
            break
        (length,) = integer.unpack(opening[4:])
        chunks[opening[:4]] = offset + 8, length
        if b"data" in chunks or length > _LARGEST_CHUNK:
            break
        offset += 8 + length + length % 2
    return chunks


def _big_endian_format(chunk: bytes) -> RawFormat:
    kind, channels, rate, _, block, *_, extended_kind = struct.unpack(">HHIIHHHHII", chunk.ljust(28, b"\0"))
    kind = (extended_kind & 0xFFFF or extended_kind >> 16) if kind == _EXTENSIBLE else kind
    bits = 8 * block // max(channels, 1)
    encodings = {
        1: "u8" if bits == 8 else f"s{bits}be",
        _FLOAT: f"f{bits}be",
        _A_LAW: "alaw",
        _MU_LAW: "mulaw",
    }
    try:
        return RawFormat(rate, channels, encodings.get(kind, ""))
    except OptionError as error:
        raise AudioError("is a big-endian WAV file of a kind that cannot be decoded") from error
