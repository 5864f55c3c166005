"""Expectation-maximisation on four points, a step at a time."""

import numpy as np
from matplotlib import pyplot

from earmark.gmm import Mixture, accumulate, update
from earmark.views import plot_mixture

points = np.array([[2.0], [1.0], [-1.0], [-2.0]])
mixture = Mixture(weights=[0.5, 0.5], means=[[1], [-1]], covariances=[[1], [1]])

figure, axes = pyplot.subplots(1, 3, figsize=(10, 3.2), sharex=True, sharey=True, layout="constrained")
for step, ax in enumerate(axes):
    score = mixture.log_likelihood(points)
    print(f"step {step}: mean {mixture.means[0, 0]:.6f}, variance {mixture.variances[0, 0]:.6f}, {score:.6f}")
    plot_mixture(mixture, points, ax=ax)
    ax.set(xlabel="x", xlim=(-4, 4), ylim=(0, 0.42))
    ax.set_title(f"Step {step}: log-likelihood {score:.3f}", size=10)
    ax.get_legend().remove()
    ax.label_outer()

    statistics = accumulate(mixture, points)  # the E step
    mixture = update(mixture, statistics.moments, floor=1e-6)  # the M step
axes[0].legend(frameon=False)
pyplot.show()
