"""What all plots share: axes, colours, and names that stay plain text."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from earmark.core.errors import EarmarkError
from earmark.core.segments import label_key
from earmark.io.times import format_clock

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The colours of the review page. The first seven are Okabe and Ito's, which colour-blind readers tell apart.
BLUE, ORANGE, GREEN, PINK, RED = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00"
_SPARES = ("#56b4e9", "#f0e442", "#6b4fbb", "#8c5a2b", "#99c24d", "#882255", "#2b3f7e")
COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, *_SPARES)
GREY, INK = "#a3abb8", "#18202b"
FIXED_COLOURS = {
    "speech": BLUE,
    "music": ORANGE,
    "other": GREEN,
    "speech_over_music": PINK,
    "silence": GREY,
    "background": "#c2c8d2",
}
# Both run from dark to light, so they read the same in grey.
LEVEL_MAP, VALUE_MAP = "magma", "viridis"

MOST_LANES = 12  # of a timeline
_LONGEST_NAME = 40
_CLOCK_STEPS = (30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)


def require_matplotlib() -> None:
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise EarmarkError("plots need Matplotlib: pip install 'earmark[plot]'") from None


def axes_or_new(ax: "Axes | None", size: tuple[float, float] = (7, 4)) -> "Axes":
    if ax is None:
        require_matplotlib()
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    _spare_layout(ax)
    return ax


def _spare_layout(ax: "Axes") -> None:
    """Spines lie within what a layout measures anyway, and to measure one it works out all ticks again."""
    ax.spines[:].set_in_layout(False)


def label_colours(labels: Iterable[str]) -> dict[str, str]:
    """A colour for each label. Speech, music and the other built-in labels always get the same."""
    colours = {label: FIXED_COLOURS.get(label_key(label)) for label in labels}
    free = itertools.cycle([colour for colour in COLOURS if colour not in colours.values()])
    return {label: colour or next(free) for label, colour in colours.items()}


def as_text(name: object, longest: int = _LONGEST_NAME) -> str:
    """A user's name on one short line, in which Matplotlib finds no formula."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    return (text if len(text) <= longest else text[: longest - 1] + "…").replace("$", r"\$")


def time_axis(ax: "Axes", seconds: float) -> None:
    """Positions are seconds. Long recordings show them as a clock does."""
    from matplotlib.ticker import MaxNLocator

    class ClockLocator(MaxNLocator):
        def tick_values(self, start: float, end: float) -> Any:
            step = next(
                (step for step in _CLOCK_STEPS if end - start <= 8 * step), 86400 * (end // 691200 + 1)
            )
            if end - start < 2 * _CLOCK_STEPS[0]:  # zoomed in
                return super().tick_values(start, end)
            return [count * step for count in range(int(start // step), int(end // step) + 1)]

    ax.set(xlim=(0, seconds), xlabel="Time (s)")
    if seconds > 120:
        ax.xaxis.set_major_locator(ClockLocator(8, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(lambda time, _: format_clock(time, 0 if time % 1 == 0 else 2))
        ax.set_xlabel("Time (h:min:s)" if seconds >= 3600 else "Time (min:s)")


def add_colour_bar(ax: "Axes", image: Any, label: str, **options: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    ticks = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10])
    bar = ax.figure.colorbar(
        image, ax=ax, label=label, ticks=ticks, pad=0.015, fraction=0.04, aspect=25, **options
    )
    _spare_layout(bar.ax)


def add_legend(ax: "Axes", **options: Any) -> None:
    """Above the axes, where it hides nothing."""
    ax.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=4,
        frameon=False,
        borderaxespad=0.1,
        columnspacing=1,
        **options,
    )
