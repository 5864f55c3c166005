"""Finding islands in made-up DNA by the log-odds of two Markov chains."""

from matplotlib import pyplot

from earmark import Segment
from earmark.markov import MarkovChain, sliding_log_odds
from earmark.views import plot_log_odds

# Rows and columns are a, c, g and t. Outside an island, g seldom follows c.
INSIDE = [[0.2, 0.3, 0.4, 0.1], [0.15, 0.35, 0.3, 0.2], [0.15, 0.35, 0.4, 0.1], [0.1, 0.35, 0.35, 0.2]]
OUTSIDE = [[0.3, 0.2, 0.3, 0.2], [0.35, 0.3, 0.05, 0.3], [0.25, 0.25, 0.3, 0.2], [0.2, 0.2, 0.3, 0.3]]
inside, outside = (
    MarkovChain.from_probabilities([0.25] * 4, rows, alphabet="acgt") for rows in (INSIDE, OUTSIDE)
)

genome, islands = outside.sample(4000, 0), []
for seed, length in enumerate([900, 400, 1500]):
    islands.append(Segment(len(genome), len(genome) + length, "true island"))
    genome += inside.sample(length, 10 + seed) + outside.sample(4000, 20 + seed)

island_chain = MarkovChain(order=1).fit(inside.sample(5000, 1))
null_chain = MarkovChain(order=1).fit(outside.sample(5000, 2))
odds = sliding_log_odds(island_chain, null_chain, genome, window=200)

figure, ax = pyplot.subplots(figsize=(10, 2.8), layout="constrained")
plot_log_odds(odds, islands, window=200, ax=ax).set_xlabel("Position (bases)")
pyplot.show()
