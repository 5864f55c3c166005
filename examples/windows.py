"""The same second of speech under a long window and a short one."""

from pathlib import Path

from matplotlib import pyplot

import earmark
from earmark.views import plot_spectrogram

samples, rate = earmark.read_audio(Path(__file__).with_name("demo.ogg"), 10_000, start=0.8, end=1.8)

figure, axes = pyplot.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
plot_spectrogram(samples, "narrow", rate=rate, ax=axes[0]).set_title("Narrow-band: 50 ms", size=10)
plot_spectrogram(samples, "wide", rate=rate, ax=axes[1]).set_title("Wide-band: 5 ms", size=10)
pyplot.show()
