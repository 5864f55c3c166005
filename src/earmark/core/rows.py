"""Tables of features, (rows, columns), in memory or on disk, and how they are cut up for the runner."""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from earmark.core.checks import check_integer
from earmark.core.errors import DataError
from earmark.core.runner import Jobs, ordered_map, sum_statistics
from earmark.core.tiles import from_columns

Result = TypeVar("Result")

MAX_CHUNK_ROWS = 2**16
WORKING_BYTES = 2**25  # the most that one copy of some rows may take
_CHUNK_VALUES = 2**19


def as_table(data: Any, width: int | None = None, owner: str = "the model") -> np.ndarray:
    """Check that `data` is a 2-D table of real numbers. An array is neither copied nor read."""
    if hasattr(data, "toarray"):
        raise DataError("sparse input is not supported: pass X.toarray()")
    if isinstance(data, str | os.PathLike | Iterator):
        raise DataError("X must be an array; for files, or a table in parts, pass earmark.Chunks([...])")
    try:
        table = np.asarray(data)
    except ValueError:
        raise DataError(
            "X has rows of unequal length; for a table in parts, pass earmark.Chunks([...])"
        ) from None
    if table.dtype.kind == "c":
        raise DataError("Complex data not supported")
    if table.dtype.kind not in "fiub":
        table = table.astype(np.float64)
    if table.ndim != 2:
        raise DataError(
            f"X must be 2-D, (rows, columns), not of shape {table.shape}. "
            "Reshape your data with X.reshape(-1, 1) if it is one column"
        )
    _check_width(table.shape, width, owner)
    return table


def _check_width(shape: tuple[int, ...], width: int | None, owner: str) -> None:
    # These are scikit-learn's words, which its estimator checks look for.
    if shape[1] == 0:
        raise DataError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if width is not None and shape[1] != width:
        raise DataError(f"X has {shape[1]} features, but {owner} is expecting {width} features as input")


def float_type(dtype: np.dtype) -> type[np.floating]:
    """What kernels compute in: float32 for float32 and float16, and float64 for all else."""
    return np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64


def as_rows(data: Any, width: int | None = None) -> np.ndarray:
    """A table as kernels take it. It is always read-only, so that memory maps need no second compilation."""
    table = as_table(data, width)
    dtype = float_type(table.dtype)
    if table.dtype == dtype and table.size > 2**14 and table.strides[0] == table.itemsize < table.strides[1]:
        return read_only(from_columns(read_only(table.T)))  # as data frames store them
    return read_only(np.ascontiguousarray(table, dtype))


def read_only(array: np.ndarray) -> np.ndarray:
    if not array.flags.writeable:
        return array
    view = array.view()
    view.flags.writeable = False
    return view


def check_finite(rows: np.ndarray, results: Any = None) -> None:
    """Refuse NaN and infinity. Given `results` that they would have spoilt, read `rows` only if need be."""
    if np.isfinite(rows if results is None else results).all():
        return
    for name, is_bad in (("NaN", np.isnan), ("infinity", np.isinf)):
        if (columns := np.flatnonzero(is_bad(rows).any(axis=0))).size:
            raise DataError(f"X contains {name}, in column {columns[0]}")
    raise DataError(f"X has values too large to square in {rows.dtype}: rescale it")


def as_weights(sample_weight: Any, count: int) -> np.ndarray | None:
    """One non-negative float64 weight a row, or None."""
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise DataError(f"sample_weight must have the shape ({count},), not {weights.shape}")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise DataError("sample_weight must be finite and not negative")
    if not weights.any():
        raise DataError("sample_weight must not be all zero")
    return weights


def members_by_code(codes: np.ndarray, size: int) -> list[np.ndarray]:
    """The numbers of the rows that have each code."""
    order = np.argsort(codes.astype(np.min_scalar_type(size)), kind="stable")  # short integers sort by radix
    edges = [0, *np.bincount(codes, minlength=size).cumsum().tolist()]
    return [order[first:end] for first, end in pairwise(edges)]


def as_random_state(seed: Any) -> np.random.RandomState:
    """From None, a seed, a RandomState or a Generator. As in scikit-learn, None obeys `np.random.seed`."""
    if isinstance(seed, np.random.RandomState):
        return seed
    if isinstance(seed, np.random.Generator):
        return np.random.RandomState(seed.bit_generator)
    if seed is None:
        return np.random.RandomState(np.random.get_bit_generator())  # type: ignore[attr-defined]
    check_integer("random_state", seed, low=0, high=2**32 - 1)
    return np.random.RandomState(seed)


class Chunks:
    """A table in parts, which together may be larger than memory. Pass it to an estimator as `X`.

    A part is an array, the path of a `.npy` file, or a function without arguments that returns the same
    array on every call. Files and functions are read anew on each pass, by the worker that uses them.
    """

    def __init__(self, parts: Iterable[np.ndarray | str | os.PathLike[str] | Callable[[], Any]]) -> None:
        self.parts = [parts] if isinstance(parts, str | os.PathLike) else list(parts)


class Chunk(NamedTuple):
    rows: np.ndarray
    weights: np.ndarray | None
    first: int  # the number of its first row in the whole table

    def weigh(self, values: np.ndarray) -> np.ndarray:
        return values if self.weights is None else values * self.weights

    def scaled_weights(self) -> tuple[np.ndarray, float]:
        """Weights of at most 1, which any type of rows can hold, and what they were divided by."""
        if self.weights is None:
            return _ones(len(self.rows), self.rows.dtype), 1.0
        scale = float(self.weights.max()) or 1.0
        return read_only((self.weights / scale).astype(self.rows.dtype)), scale

    def total(self, values: np.ndarray) -> float:
        """The weighted sum of one value a row."""
        return float(self.weigh(values).sum(dtype=np.float64))


@lru_cache(4)
def _ones(count: int, dtype: np.dtype) -> np.ndarray:
    return read_only(np.ones(count, dtype))


@dataclass(frozen=True)
class _Loader:
    read: Callable[[], Any]
    shape: tuple[int, int]
    first: int
    weights: np.ndarray | None

    def __call__(self) -> Chunk:
        rows = as_rows(self.read())
        if rows.shape != self.shape:
            raise DataError(f"a chunk changed its shape between passes, from {self.shape} to {rows.shape}")
        return Chunk(rows, self.weights, self.first)


class _Piece(NamedTuple):
    read: Callable[[], Any]
    shape: tuple[int, int]
    dtype: np.dtype


class Rows:
    """An array, a memory map or `Chunks`, with its weights, cut at edges that depend on the data alone."""

    def __init__(
        self,
        data: Any,
        sample_weight: Any = None,
        jobs: Jobs = None,
        *,
        width: int | None = None,
        owner: str = "the model",
    ) -> None:
        self.jobs = jobs
        self.array = None if isinstance(data, Chunks) else as_table(data, width, owner)
        if self.array is None:
            pieces = _cut_parts(data.parts, jobs)
        elif isinstance(jobs, Executor) and _is_shared_file(data):
            pieces = _cut_file(data)
        else:
            if self.array.size * 8 <= WORKING_BYTES:
                self.array = as_rows(self.array)  # converted once, not on each pass
            pieces = _cut_array(self.array)
        if not pieces:
            raise DataError("X has no rows (n_samples=0)")
        self.width = pieces[0].shape[1] if width is None else width
        self.dtype = float_type(np.result_type(*{piece.dtype for piece in pieces}))
        self.edges = [0, *accumulate(piece.shape[0] for piece in pieces)]
        self.weights = as_weights(sample_weight, len(self))
        self.loaders = []
        for piece, (first, end) in zip(pieces, pairwise(self.edges), strict=True):
            _check_width(piece.shape, self.width, owner)
            weights = None if self.weights is None else self.weights[first:end]
            self.loaders.append(_Loader(piece.read, piece.shape, first, weights))

    def __len__(self) -> int:
        return self.edges[-1]

    @property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    @property
    def working_rows(self) -> int:
        """How many rows may be copied at once, with a few numbers kept for each."""
        return WORKING_BYTES // ((self.width + 2) * np.dtype(self.dtype).itemsize)

    def require(self, count: int, name: str) -> None:
        if len(self) < count:
            raise DataError(f"X has too few rows: n_samples={len(self)} should be >= {name}={count}")

    def sum(self, gather: Callable[[Any, Chunk], Result], model: Any) -> Result:
        """The sum of `gather(model, chunk)` over all chunks."""
        return sum_statistics(gather, model, self.loaders, self.jobs)

    def map(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        return ordered_map(partial(_load_and_apply, function), self.loaders, self.jobs)

    def apply(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`function` of all the rows, for a function that gives one result a row."""
        joined = np.empty(0)
        for loader, part in zip(self.loaders, self.map(partial(_apply_to_rows, function)), strict=True):
            if len(self.loaders) == 1:
                return part
            if loader.first == 0:
                joined = np.empty((len(self), *part.shape[1:]), part.dtype)
            joined[loader.first : loader.first + len(part)] = part
        return joined

    def take(self, indices: np.ndarray) -> np.ndarray:
        """The rows of these numbers, in this order."""
        if self.array is not None:
            return self.array[indices].astype(self.dtype, copy=False)
        order = np.argsort(indices, kind="stable")
        places = np.split(order, np.searchsorted(indices[order], self.edges[1:-1]))
        needed = [(loader, place) for loader, place in zip(self.loaders, places, strict=True) if place.size]
        requests = [(loader, indices[place]) for loader, place in needed]
        taken = np.empty((len(indices), self.width), self.dtype)
        for (_, place), part in zip(needed, ordered_map(_load_some, requests, self.jobs), strict=True):
            taken[place] = part
        return taken

    def columns(self, columns: slice) -> np.ndarray:
        return self.apply(partial(_slice_columns, columns))

    def select(self, indices: np.ndarray) -> "Rows":
        """The rows of these rising numbers. Unless they are few, they are gathered anew on each pass."""
        weights = None if self.weights is None else self.weights[indices]
        if len(indices) <= self.working_rows:
            return Rows(self.take(indices), weights, None if isinstance(self.jobs, Executor) else self.jobs)
        parts = zip(self.loaders, np.split(indices, np.searchsorted(indices, self.edges[1:-1])), strict=True)
        return Rows(Chunks(partial(_load_some, request) for request in parts), weights, self.jobs)

    def sample(self, limit: int, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray | None]:
        """All rows and their weights or, if there are more than `limit`, that many at random."""
        if len(self) <= limit:
            whole = self.take(np.arange(len(self))) if self.array is None else self.array
            return as_rows(whole), self.weights
        numbers = self.random_numbers(limit, random)
        return as_rows(self.take(numbers)), None if self.weights is None else self.weights[numbers]

    def random_numbers(self, limit: int, random: np.random.RandomState) -> np.ndarray:
        """The rising numbers of at most `limit` different rows that have some weight."""
        # Unlike a RandomState, a Generator draws without shuffling all the numbers.
        generator = np.random.default_rng(random.randint(2**31))
        pool = len(self) if self.weights is None else np.flatnonzero(self.weights)
        size = min(limit, pool if isinstance(pool, int) else len(pool))
        return np.sort(generator.choice(pool, size, replace=False))


def _load_and_apply(function: Callable[[Chunk], Result], loader: _Loader) -> Result:
    return function(loader())


def _apply_to_rows(function: Callable[[np.ndarray], np.ndarray], chunk: Chunk) -> np.ndarray:
    return function(chunk.rows)


def _slice_columns(columns: slice, rows: np.ndarray) -> np.ndarray:
    return rows[:, columns]


def _load_some(request: tuple[_Loader, np.ndarray]) -> np.ndarray:
    loader, indices = request
    return loader().rows.take(indices - loader.first, axis=0)


def _spans(count: int, width: int) -> list[tuple[int, int]]:
    """Nearly equal spans of 2 to 4 MB, and an even number of them, so that two threads end together."""
    values = min(max(count * width // 7, _CHUNK_VALUES), 2 * _CHUNK_VALUES)
    longest = min(MAX_CHUNK_ROWS, max(2048, values // width))
    if count <= longest:
        return [(0, count)] if count else []
    spans = 2 * -(-count // (2 * longest))
    length = 128 * -(-count // (128 * spans))
    return [(first, min(first + length, count)) for first in range(0, count, length)]


def _cut_array(table: np.ndarray) -> list[_Piece]:
    slices = [table[first:end] for first, end in _spans(*table.shape)]
    return [_Piece(partial(np.asarray, rows), rows.shape, rows.dtype) for rows in slices]


def _is_shared_file(data: Any) -> bool:
    """Whether another process that opens this memory map's file would see the same rows."""
    is_whole_map = isinstance(data, np.memmap) and isinstance(data.base, mmap.mmap)
    return is_whole_map and data.mode != "c" and data.filename is not None and data.dtype.kind in "fiub"


def _cut_file(table: np.memmap) -> list[_Piece]:
    order = "C" if table.flags.c_contiguous else "F"
    layout = (os.fspath(table.filename or ""), table.dtype, table.offset, table.shape, order)
    return [
        _Piece(partial(_read_span, *layout, first, end), (end - first, table.shape[1]), table.dtype)
        for first, end in _spans(*table.shape)
    ]


def _read_span(
    path: str, dtype: np.dtype, offset: int, shape: tuple[int, int], order: Any, first: int, end: int
) -> np.ndarray:
    if order == "F":
        return np.memmap(path, dtype, "r", offset, shape, order)[first:end]
    return np.memmap(path, dtype, "r", offset + first * shape[1] * dtype.itemsize, (end - first, shape[1]))


def _cut_part(part: Any) -> list[_Piece]:
    if callable(part):
        table = as_table(part())
        return [_Piece(part, table.shape, table.dtype)] if len(table) else []
    if not isinstance(part, str | os.PathLike):
        return _cut_array(as_table(part))
    try:
        table = np.lib.format.open_memmap(part, "r")
        as_table(table)
    except ValueError as error:
        raise DataError(f"{part}: not a table of numbers in a .npy file: {error}") from error
    return _cut_file(table)


def _cut_parts(parts: list[Any], jobs: Jobs) -> list[_Piece]:
    """Only functions have to be run to learn their size, and that is left to the workers."""
    measured = ordered_map(_cut_part, [part for part in parts if callable(part)], jobs)
    return [piece for part in parts for piece in (next(measured) if callable(part) else _cut_part(part))]
