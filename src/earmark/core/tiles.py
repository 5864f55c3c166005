"""Tiles: a few rows of a table, turned so that each lane of a register holds one row."""

from typing import Any

import numpy as np

from earmark.core.jit import kernel, subroutine
from earmark.core.lanes import REGISTER_BYTES, aligned_zeros, lane_count, load, prefetch, store
from earmark.core.matrices import transpose

TILE_REGISTERS = 8


def lanes_of(dtype: Any) -> int:
    return REGISTER_BYTES // np.dtype(dtype).itemsize


def new_tile(height: int, dtype: Any) -> np.ndarray:
    """Scratch space for `height` values of each row in a tile."""
    return aligned_zeros((height, TILE_REGISTERS * lanes_of(dtype)), dtype)


@subroutine
def fill_tile(rows: np.ndarray, first: int, centre: np.ndarray, tile: np.ndarray) -> int:
    """tile[column, i] = rows[first + i, column] - centre[column], and 0 past the end. Gives the rows used."""
    length = tile.shape[1]
    count = min(length, rows.shape[0] - first)
    transpose(rows[first : first + count], tile)
    ahead = (first + length) * rows.shape[1]
    for column in range(rows.shape[1]):
        for register in range(TILE_REGISTERS):
            prefetch(rows, ahead + (column * TILE_REGISTERS + register) * lane_count(rows))
        store(tile, column * length, load(tile, column * length, TILE_REGISTERS) - centre[column])
        for unused in range(count, length):
            tile[column, unused] = 0
    return count


@kernel
def from_columns(columns: np.ndarray) -> np.ndarray:
    """A C-ordered copy of `columns.T`, several times as fast as NumPy's. Each column is contiguous."""
    rows = np.empty(columns.shape[::-1], columns.dtype)
    for first in range(0, len(rows), 256):
        transpose(columns[:, first : first + 256], rows[first : first + 256])
    return rows
