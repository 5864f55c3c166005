"""`earmark.cut`: write the wanted segments of a recording, joined or as clips."""

import contextlib
import itertools
import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from earmark.core.checks import check_number
from earmark.core.errors import EarmarkWarning, LabelError, OptionError
from earmark.core.segments import SILENCE, SPEECH, SPEECH_OVER_MUSIC, Segment, label_key
from earmark.editing import sources, spans
from earmark.editing.clip_folder import Clip, ClipFolder
from earmark.editing.excerpts import PauseSplitter, excerpts, faded
from earmark.io.audio import AudioReader
from earmark.io.encoding import (
    AUDIO_FORMATS,
    AudioWriter,
    SoundShape,
    audio_format,
    encoded_rate,
    write_audio,
)
from earmark.io.text import quoted

_BUILTIN_LABELS = {SPEECH, SPEECH_OVER_MUSIC, "music", "other", SILENCE}
_FADE = 0.01
_SLIVER = 0.01  # seconds at the end of a recording that rounded labels may leave over


class NothingToCut(LabelError):
    """The recording has none of the wanted sound."""

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> "NothingToCut":
        return cls(f"{path}: has none of the wanted sound, so nothing was written")


def cut(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    keep: str | Iterable[str] = (),
    drop: str | Iterable[str] = (),
    labels: sources.Labels = None,
    model: Any = None,
    pad: float = 0.0,
    fade: float | None = None,
    min_duration: float = 0.0,
    max_duration: float | None = None,
    format: str | None = None,
    tier: str | None = None,
    progress: sources.Progress | None = None,
) -> list[Clip]:
    """Write the sound that has a label in `keep` and none in `drop`, and return the stretches written.

    `output` is a file, for the stretches joined, or a folder, for a clip a segment and `manifest.csv`. A name
    is a folder if it exists as one or ends in a slash. The segments come from `labels`, a label file or a
    list, or else from `model`. All times are in seconds: `pad` widens each stretch, `fade` softens its edges
    (0.01 when joining, 0 for clips), stretches under `min_duration` are left out, and clips over
    `max_duration` are split at pauses. `format` is wav, flac, mp3, opus or m4a.
    """
    sources.refuse_stream(path)
    source = sources.SegmentSource(labels, model, tier)
    cutter = Cutter(source, keep, drop, pad, fade, min_duration, max_duration, format)
    if not names_folder(output):
        return cutter.join(path, output, progress)
    with ClipFolder(output, [path, *source.files]) as folder:
        return cutter.split(path, folder, progress)


def names_folder(output: str | os.PathLike[str]) -> bool:
    return os.path.isdir(output) or os.fspath(output).endswith(("/", os.sep))


@dataclass
class Cutter:
    """The options of `cut`, checked once for any number of recordings."""

    source: sources.SegmentSource
    keep: Any
    drop: Any
    pad: float
    fade: float | None
    min_duration: float
    max_duration: float | None
    format: str | None

    def __post_init__(self) -> None:
        self.keep, self.drop = self._known_labels(self.keep), self._known_labels(self.drop)
        if not self.keep and not self.drop:
            raise OptionError("say which labels to keep or to drop, such as --keep speech")
        if both := set(map(label_key, self.keep)) & set(map(label_key, self.drop)):
            raise OptionError(f"cannot both keep and drop {quoted(min(both))}")
        check_number("pad", self.pad, low=-86_400, high=86_400)
        check_number("fade", self.fade or 0, low=0, high=60)
        check_number("min_duration", self.min_duration, low=0)
        if self.max_duration is not None:
            check_number("max_duration", self.max_duration, low=max(self.min_duration, 0.1), high=1e9)
        audio_format(None, self.format or "wav")

    def join(
        self,
        path: str | os.PathLike[str],
        output: str | os.PathLike[str],
        progress: sources.Progress | None = None,
    ) -> list[Clip]:
        if self.max_duration is not None:
            raise OptionError("a longest clip needs a folder as the output, such as clips/")
        if not Path(output).suffix:
            raise OptionError(
                f"{output}: name a file such as speech.wav, or end a folder's name with a slash"
            )
        format = audio_format(output, self.format)
        sources.check_output(output, [path, *self.source.files])
        with self._open(path, format, progress, joining=True) as sound:
            return _write_joined(sound, Path(output), format)

    def split(
        self, path: str | os.PathLike[str], folder: ClipFolder, progress: sources.Progress | None = None
    ) -> list[Clip]:
        format = audio_format(None, self.format or "wav")
        with self._open(path, format, progress, joining=False) as sound:
            clips = _write_clips(sound, folder, format, self.max_duration)
        folder.remove_earlier(path, clips, spans.wanted_keys(self.keep))
        return clips

    @contextlib.contextmanager
    def _open(
        self, path: str | os.PathLike[str], format: str, progress: sources.Progress | None, joining: bool
    ) -> Iterator["_Sound"]:
        sources.refuse_stream(path)
        segments, report = self.source.segments(path, progress)
        join = spans.union if joining else list
        chosen = [
            s for s in join(spans.select(segments, self.keep, self.drop)) if s.duration >= self.min_duration
        ]
        chosen = join(spans.padded(chosen, self.pad))
        if not chosen:
            raise NothingToCut.of(path)
        fade = self.fade if self.fade is not None else _FADE if joining else 0.0
        sound = _Sound(path, chosen, fade, format, report)
        yield sound
        if sound.reached < sound.end - 0.001:
            sources.warn_past_end(path, max(segment.end for segment in segments), sound.reached)

    def _known_labels(self, asked: str | Iterable[str]) -> list[str]:
        """A misspelt label must not pass: to drop it would quietly keep everything."""
        known = self.source.labels
        if not known:
            raise LabelError(f"{self.source.name}: holds no segment")
        keys = set(map(label_key, known))
        if not self.source.segmenter and keys & _BUILTIN_LABELS:
            keys |= _BUILTIN_LABELS  # a label file need not use every label of the model that made it
        asked = [asked] if isinstance(asked, str) else asked or ()
        names = [part for name in asked for part in ([name] if label_key(name) in keys else name.split(","))]
        for name in names:
            if not spans.wanted_keys([name]) & keys:
                listed = ", ".join(map(quoted, known[:20]))
                raise OptionError(f"{self.source.name} has no label {quoted(name)}, only {listed}")
        return names


class _Sound:
    """The samples of the chosen stretches, from one pass over the recording."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        chosen: list[Segment],
        fade: float,
        format: str,
        report: sources.Progress,
    ) -> None:
        self.path, self.segments, self._report = path, chosen, report
        with AudioReader(path, mono=False) as probe:
            self.shape, self._duration = SoundShape.of(probe), probe.duration or math.inf
        self.rate = rate = self.shape.rate
        if (other := encoded_rate(AUDIO_FORMATS[format], rate)) != rate:
            message = f"{format} has no rate of {rate} Hz, so the sound is resampled to {other} Hz"
            warnings.warn(message, EarmarkWarning, stacklevel=2)
        self.spans = [
            (round(s.start * rate), round(s.end * rate) if s.end < math.inf else s.end) for s in chosen
        ]
        self._fade = round(fade * rate)
        self.reached, self.end = min(chosen[0].start, self._duration), max(s.end for s in chosen)

    def __iter__(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """The index of a stretch, a position in samples, and the stretch's samples from there on."""
        start, position = self.segments[0].start, self.spans[0][0]
        end, total = (
            None if time == math.inf else time for time in (self.end, min(self.end, self._duration))
        )
        with AudioReader(self.path, start=start, end=end, mono=False, dtype=self.shape.dtype) as reader:
            for index, at, samples in excerpts(self._counted(reader, position, total), self.spans, position):
                yield index, at, self._faded(index, at, samples)

    def _counted(
        self, blocks: Iterable[np.ndarray], position: int, total: float | None
    ) -> Iterator[np.ndarray]:
        for block in blocks:
            yield block
            position += len(block)
            self.reached = position / self.rate
            self._report(self.reached, total)

    def _faded(self, index: int, position: int, samples: np.ndarray) -> np.ndarray:
        """The recording's own two ends are no cuts, and stay as they are."""
        start, end = self.spans[index]
        is_last = abs(end / self.rate - self._duration) <= 0.001
        return faded(samples, position, start or -math.inf, math.inf if is_last else end, self._fade)

    def clip(self, path: Path, index: int, start: int, end: int) -> Clip:
        segment = self.segments[index]
        return Clip(path, start / self.rate, end / self.rate, segment.label, segment.confidence)


def _write_joined(sound: _Sound, output: Path, format: str) -> list[Clip]:
    ends: dict[int, int] = {}
    with write_audio(output, format, sound.shape) as writer:
        for index, position, samples in sound:
            writer.write(samples)
            ends[index] = position + len(samples)
        clips = [sound.clip(output, index, sound.spans[index][0], end) for index, end in ends.items()]
        if all(clip.duration == 0 or _is_sliver(clip) for clip in clips):
            raise NothingToCut.of(sound.path)
    return clips


def _is_sliver(clip: Clip) -> bool:
    return clip.label == spans.UNLABELLED and clip.duration < _SLIVER


@dataclass
class _OpenClip:
    path: Path
    start: int
    writer: AudioWriter
    file: contextlib.ExitStack


class _SegmentClips:
    """Writes one segment, as one clip or several."""

    def __init__(self, sound: _Sound, index: int, longest: float, begin: Callable[[int, int], _OpenClip]):
        self._sound, self._index, self._begin = sound, index, begin
        self._position, end = sound.spans[index]
        self._splitter = PauseSplitter(end - self._position, longest, sound.rate)
        self.open: _OpenClip | None = None

    def push(self, samples: np.ndarray) -> Iterator[Clip]:
        return self._write(self._splitter.push(samples))

    def flush(self) -> Iterator[Clip]:
        return self._write(itertools.chain(self._splitter.flush(), [None]))

    def _write(self, parts: Iterable[np.ndarray | None]) -> Iterator[Clip]:
        for samples in parts:
            if samples is not None:
                self.open = self.open or self._begin(self._index, self._position)
                self.open.writer.write(samples)
                self._position += len(samples)
            elif self.open:
                finished, self.open = self.open, None
                finished.file.close()
                yield self._sound.clip(finished.path, self._index, finished.start, self._position)


def _write_clips(sound: _Sound, folder: ClipFolder, format: str, max_duration: float | None) -> list[Clip]:
    longest = math.inf if max_duration is None else math.floor(max_duration * sound.rate)
    prefix, numbers = folder.prefix_for(sound.path), itertools.count(1)
    active: dict[int, _SegmentClips] = {}  # more than one where segments overlap
    clips: list[Clip] = []

    def begin(index: int, position: int) -> _OpenClip:
        path, file = (
            folder.clip_path(prefix, next(numbers), sound.segments[index].label, format),
            contextlib.ExitStack(),
        )
        return _OpenClip(path, position, file.enter_context(write_audio(path, format, sound.shape)), file)

    def record(finished: Iterable[Clip]) -> None:
        for clip in finished:
            if _is_sliver(clip):
                clip.path.unlink()
            else:
                clips.append(clip)
                folder.add(sound.path, clip)

    try:
        for index, position, samples in sound:
            if index not in active:
                active[index] = _SegmentClips(sound, index, longest, begin)
            record(active[index].push(samples))
            if position + len(samples) >= sound.spans[index][1]:
                record(active[index].flush())
                del active[index]
        for segment in active.values():
            record(segment.flush())
    except BaseException as error:
        for segment in active.values():
            if segment.open:
                segment.open.file.__exit__(type(error), error, error.__traceback__)
        raise
    if not clips:
        raise NothingToCut.of(sound.path)
    return sorted(clips, key=lambda clip: clip.start)
