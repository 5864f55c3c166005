"""Segments over the spectrogram of their recording."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from earmark.core.segments import Segment, seconds_by_label
from earmark.features.front_end import FrontEnd
from earmark.features.mel import LogMel
from earmark.features.scales import spaced
from earmark.views.plots.columns import average_rows, open_sound, show_levels
from earmark.views.plots.style import GREY, MOST_LANES, as_text, axes_or_new, label_colours, time_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BOUNDARIES = 60  # more lines than this would hide the spectrogram
_BANDS, _LANE_HEIGHT = 80, 0.1


def plot_timeline(
    sound: Any, segments: Iterable[Segment], *, rate: int | None = None, ax: "Axes | None" = None
) -> "Axes":
    """A lane of segments for each label, over a mel spectrogram. `sound` is a path, or samples at `rate`.

    A file is read as a stream, so hours of sound need no more memory than a minute.
    """
    ax, segments = axes_or_new(ax, (10, 4)), list(segments)
    seconds = _draw_spectrogram(ax, sound, rate)
    edges = sorted({time for segment in segments for time in (segment.start, segment.end)})
    if len(edges) <= _MOST_BOUNDARIES:
        ax.vlines(edges, 0, 1, colors="white", linewidth=0.8, transform=ax.get_xaxis_transform())
    if segments:
        _draw_lanes(ax, segments)
    time_axis(ax, seconds)
    return ax


def _draw_spectrogram(ax: "Axes", sound: Any, rate: int | None) -> float:
    with open_sound(sound, rate) as (blocks, rate):
        window = max(0.04, 512 / rate)  # long enough to put a bin into the lowest band
        mel = LogMel(mels=_BANDS, window=window, hop=window / 2)
        front_end = FrontEnd(rate, mel)
        columns = average_rows(map(np.exp, front_end.stream(rate).run(blocks)))
    show_levels(ax, columns, front_end.step, -0.5, _BANDS - 0.5)

    centres = spaced("mel", mel.low, rate / 2, _BANDS + 2)[1:-1]
    ticks = [hz for hz in (200, 500, *(n * 10**e for e in (3, 4, 5) for n in (1, 2, 5))) if hz < centres[-1]]
    places = np.interp(ticks, centres, np.arange(_BANDS))
    apart = np.flatnonzero(np.diff(places, prepend=0) > _BANDS / 16)
    ax.set_yticks(places[apart], [f"{ticks[index] / 1000:g}" for index in apart])
    ax.set_ylabel("Frequency (kHz, mel scale)")
    return columns.rows * front_end.step


def _draw_lanes(ax: "Axes", segments: Sequence[Segment]) -> None:
    """Each lane bears its name, so no reader depends on the colours."""
    colours = label_colours(segment.label for segment in segments)
    labels = list(seconds_by_label(segments))
    if len(labels) > MOST_LANES:
        named, rest = labels[: MOST_LANES - 1], [(f"{len(labels) - MOST_LANES + 1} more labels", GREY)]
    else:
        named, rest = labels, []
    lanes = [(as_text(label), colours[label]) for label in named] + rest
    numbers, spans = {label: number for number, label in enumerate(named)}, [list[Any]() for _ in lanes]
    for segment in segments:
        spans[numbers.get(segment.label, -1)].append((segment.start, segment.duration))

    strip = ax.inset_axes((0, 1.02, 1, _LANE_HEIGHT * len(lanes)), sharex=ax)
    for number, (_, colour) in enumerate(lanes):
        strip.axhline(number, color="#e4e7ec", linewidth=0.8, zorder=0)
        # The edge keeps a segment visible that is narrower than a pixel.
        strip.broken_barh(spans[number], (number - 0.4, 0.8), color=colour, linewidth=0.3)
    strip.set_yticks(range(len(lanes)), [name for name, _ in lanes])
    strip.set_ylim(len(lanes) - 0.5, -0.5)
    strip.tick_params(length=0, labelbottom=False)
    strip.spines[:].set_visible(False)
