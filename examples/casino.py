"""The occasionally dishonest casino, from Durbin et al., Biological Sequence Analysis."""

import numpy as np
from matplotlib import pyplot

from earmark.hmm import CategoricalHMM
from earmark.views import plot_posteriors

ROLLS = (
    "315116246446644245311321631164152133625144543631656626566666"
    "651166453132651245636664631636663162326455236266666625151631"
    "222555441666566563564324364131513465146353411126414626253356"
    "366163666466232534413661661163252562462255265252266435353336"
    "233121625364414432335163243633665562466662632666612355245242"
)
faces = np.array([int(roll) - 1 for roll in ROLLS])

casino = CategoricalHMM(2)
casino.startprob_ = np.array([0.5, 0.5])
casino.transmat_ = np.array([[0.95, 0.05], [0.10, 0.90]])
casino.emissionprob_ = np.array([[1 / 6] * 6, [0.1] * 5 + [0.5]])
print(f"log-likelihood {casino.score(faces):.6f}, best path {casino.decode(faces)[0]:.6f}")

figure, ax = pyplot.subplots(figsize=(10, 2.6), layout="constrained")
plot_posteriors(casino, faces, names=["fair", "loaded"], ax=ax).set(xlabel="Roll", ylabel="Die")
pyplot.show()
