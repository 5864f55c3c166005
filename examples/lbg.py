"""Binary vector quantisation: split every codeword, run K-means, and repeat."""

import numpy as np
from matplotlib import pyplot

from earmark.views import plot_codebook
from earmark.vq import LBG

random = np.random.default_rng(0)
angles = random.uniform(0, 1.5 * np.pi, 1500)
rows = 3 * np.column_stack([np.cos(angles), np.sin(angles)]) + random.normal(0, 0.6, (1500, 2))

figure, axes = pyplot.subplots(1, 4, figsize=(10, 2.9), sharey=True, layout="constrained")
for ax, size in zip(axes, (2, 4, 8, 16), strict=True):
    codebook = LBG(size).fit(rows).codebook_
    plot_codebook(codebook, rows, ax=ax).label_outer()
    ax.set_title(f"{size} codewords, distortion {codebook.distortion(rows):.2f}", size=10)
pyplot.show()
