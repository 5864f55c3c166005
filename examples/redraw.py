"""Run every example, and save its picture for the manual: `python examples/redraw.py [FOLDER]`."""

import runpy
import sys
from pathlib import Path
from unittest import mock

import matplotlib
import numpy as np
from matplotlib import pyplot
from PIL import Image

HERE = Path(__file__).resolve()
SCRIPTS = sorted(set(HERE.parent.glob("*.py")) - {HERE})


def redraw(script: Path, folder: Path) -> None:
    matplotlib.use("agg")
    with mock.patch.object(pyplot, "show"):
        figure = runpy.run_path(str(script))["figure"]
    figure.canvas.draw()
    picture = Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("RGB")
    pyplot.close(figure)
    # A palette makes the file about a third of the size.
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(folder / f"{script.stem}.png", optimize=True)


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else HERE.parents[1] / "docs" / "images"
    for each in SCRIPTS:
        redraw(each, target)
