"""The built-in model's segments over the demo recording."""

from pathlib import Path

from matplotlib import pyplot

import earmark
from earmark.views import plot_timeline

DEMO = Path(__file__).with_name("demo.ogg")

figure, ax = pyplot.subplots(figsize=(10, 3.6), layout="constrained")
plot_timeline(DEMO, earmark.segment(DEMO), ax=ax)
pyplot.show()
