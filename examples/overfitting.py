"""More components always fit the training rows better, and soon fit unseen rows worse."""

from matplotlib import pyplot

from earmark.gmm import GaussianMixture, Mixture, choose_components
from earmark.views import plot_mixture, plot_size_curves

covariances = [[[1, 0.7], [0.7, 1]], [[1, -0.5], [-0.5, 0.6]], [[0.4, 0], [0, 0.4]]]
source = Mixture([0.4, 0.4, 0.2], [[0, 0], [4, 0], [2, 4]], covariances, "full")
training, evaluation = source.sample(200, 0)[0], source.sample(2000, 1)[0]

estimator = GaussianMixture(n_init=3, max_iter=500, random_state=0)
choice = choose_components(range(1, 13), training, evaluation, estimator=estimator)
print(f"chose {choice.size} components")

figure, (curves, density) = pyplot.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
plot_size_curves(choice, ax=curves)
plot_mixture(choice.model, training, ax=density)
pyplot.show()
