import numpy as np


def blobs(count, width, centres=4, spread=1.0, dtype=np.float64, seed=0):
    """Rows of unit variance around centres whose deviation is `spread`, and the centre of each."""
    random = np.random.default_rng(seed)
    labels = random.integers(centres, size=count)
    rows = spread * random.normal(size=(centres, width))[labels] + random.normal(size=(count, width))
    return rows.astype(dtype), labels
