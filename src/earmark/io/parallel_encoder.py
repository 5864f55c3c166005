"""Encoding one MP3 or Opus stream on several cores.

The sound is cut into overlapping pieces of a fixed number of frames, and each has an encoder of its own.
By the end of an overlap the later encoder has settled into the state of the earlier, and takes over.
"""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from typing import Any, NamedTuple

import av
import numpy as np

from earmark.core.runner import core_count
from earmark.io.encoder_memory import note_spent_encoder, small_frames

# FFmpeg's AAC encoder takes many seconds to settle, and in pieces it would be less exact.
PARALLEL_CODECS = ("libmp3lame", "libopus")

_STEP, _OVERLAP, _SETTLING = 512, 28, 12  # in frames, of about 20 ms
_MOST_THREADS = 8  # bounds the memory


class ParallelEncoder:
    """Turns float32 (samples, channels) into the packets of `stream`, whose codec has the `options`."""

    def __init__(self, stream: av.AudioStream, options: dict[str, str]) -> None:
        self._stream, self._options, model = stream, options, stream.codec_context
        self._name, self._frame = model.name, model.frame_size
        self._settings = {key: getattr(model, key) for key in ("sample_rate", "layout", "format", "bit_rate")}
        self._threads = min(core_count(), _MOST_THREADS)
        self._pool = ThreadPoolExecutor(self._threads, "earmark-encoder")
        self._waiting, self._position = list[np.ndarray](), 0
        self._pieces: deque[_Piece] = deque()
        self._encoder: Any = None  # the one whose packets are going out
        self._held: list[av.Packet] = []  # its packets from the start of the next piece on

    def push(self, samples: np.ndarray) -> list[av.Packet]:
        self._waiting.append(samples)
        step, length, packets = _STEP * self._frame, (_STEP + _OVERLAP) * self._frame, []
        while sum(map(len, self._waiting)) > length:
            samples = np.concatenate(self._waiting)
            self._begin(samples[:length])
            self._waiting, self._position = [samples[step:]], self._position + step
            if len(self._pieces) > self._threads:
                packets += self._join(self._pieces.popleft())
        return packets

    def flush(self) -> list[av.Packet]:
        if not self._waiting:
            return []
        self._begin(np.concatenate(self._waiting))
        packets = [packet for piece in self._pieces for packet in self._join(piece)]
        return packets + self._held + self._adopted(self._encoder.encode(None))

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _begin(self, samples: np.ndarray) -> None:
        encoder: Any = av.CodecContext.create(self._name, "w")
        for key, value in self._settings.items():
            setattr(encoder, key, value)
        encoder.time_base, encoder.options = Fraction(1, encoder.sample_rate), dict(self._options)
        encoder.thread_count = 1
        packets = self._pool.submit(self._encode, encoder, samples, self._position)
        self._pieces.append(_Piece(samples, self._position, encoder, packets))

    def _encode(self, encoder: Any, samples: np.ndarray, position: int) -> list[av.Packet]:
        frames = small_frames(samples, "flt", encoder.layout.name, encoder.sample_rate, position)
        return self._adopted([packet for frame in frames for packet in encoder.encode(frame)])

    def _adopted(self, packets: list[av.Packet]) -> list[av.Packet]:
        for packet in packets:
            packet.stream = self._stream
        return packets

    def _join(self, piece: "_Piece") -> list[av.Packet]:
        """The packets from the start of `piece` to the start of the next."""
        earlier, later = self._held, piece.packets.result()
        seam = self._seam(earlier, later) if self._encoder else 0
        if seam is None:  # the earlier encoder carries on through this piece
            done = _OVERLAP * self._frame
            packets = earlier + self._encode(self._encoder, piece.samples[done:], piece.position + done)
        else:
            packets, self._encoder = earlier[:seam] + later[seam:], piece.encoder
        self._held = packets[_STEP:]
        note_spent_encoder()
        return packets[:_STEP]

    def _seam(self, earlier: list[av.Packet], later: list[av.Packet]) -> int | None:
        """The last frame of the overlap at which `later` can take over, with `earlier` made ready for it."""
        for seam in reversed(range(_SETTLING, min(len(earlier), len(later)))):
            if self._name == "libopus":
                return seam
            if (count := _borrowed(later[seam])) <= _borrowed(earlier[seam]):
                _hand_over_reservoir(later[:seam], earlier[:seam], count)
                return seam
        return None


class _Piece(NamedTuple):
    samples: np.ndarray
    position: int
    encoder: Any
    packets: Future[list[av.Packet]]


def _borrowed(frame: av.Packet) -> int:
    """How many of an MP3 frame's bytes lie in the frames before it, in the bit reservoir."""
    data = bytes(frame)
    return data[4] << 1 | data[5] >> 7 if _is_mpeg1(data) else data[4]


def _hand_over_reservoir(sources: list[av.Packet], targets: list[av.Packet], count: int) -> None:
    """Copy the last `count` bytes of sound data from one run of MP3 frames to the end of another."""
    data = bytes(sources[0])
    is_mono = data[3] >> 6 == 3
    header = 4 + ((17 if is_mono else 32) if _is_mpeg1(data) else (9 if is_mono else 17))
    reservoir = b"".join(bytes(frame)[header:] for frame in sources)
    for frame in reversed(targets):
        if not (size := min(count, frame.size - header)):
            break
        frame.update(bytes(frame)[:-size] + reservoir[-size:])
        reservoir, count = reservoir[:-size], count - size


def _is_mpeg1(frame: bytes) -> bool:
    return bool(frame[1] & 0b1000)
