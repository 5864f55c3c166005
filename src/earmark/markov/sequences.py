"""Many sequences, held as one array and the edges between them."""

import numpy as np
from numpy.typing import ArrayLike

from earmark.core.errors import DataError


def edges_of(lengths: ArrayLike | None, steps: int) -> np.ndarray:
    """(sequences + 1,) positions from 0 to `steps`. Without lengths, all steps are one sequence."""
    lengths = np.asarray([steps] if lengths is None else lengths)
    if lengths.ndim != 1 or lengths.dtype.kind not in "iuf" or not lengths.size or (lengths % 1).any():
        raise DataError("lengths must be a list of whole numbers")
    if lengths.min() < 1:
        raise DataError(f"sequence {lengths.argmin()} is empty")
    if lengths.max() > steps or lengths.sum() != steps:
        raise DataError(f"lengths sum to {lengths.sum():,}, but there are {steps:,} steps")
    edges = np.zeros(len(lengths) + 1, np.int64)
    edges[1:] = lengths.cumsum()
    return edges
