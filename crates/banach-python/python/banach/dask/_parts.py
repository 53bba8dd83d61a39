"""Dask collections as lists of delayed chunks of whole rows."""

from numbers import Number
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask import compute, delayed, is_dask_collection

from .._rows import Data

#: A `Delayed`, or a plain value.
Lazy: TypeAlias = Any


def whole_rows(array: Data) -> Data:
    """The array, with its columns in one chunk."""
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def aligned(X: Data, *columns: Data) -> list[tuple[Lazy, ...]]:
    """Each chunk of X, with the same rows of each of the columns."""
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, not {X.ndim} dimensions")
    chunks = _chunks(X)
    return list(zip(chunks, *(_like(column, X, len(chunks)) for column in columns), strict=True))


def _chunks(collection: Data) -> list[Lazy]:
    # Optimised apart, X and y would each run their common steps, and might shuffle differently.
    if isinstance(collection, da.Array):
        return list(whole_rows(collection).to_delayed(optimize_graph=False).ravel())
    return list(collection.to_delayed(optimize_graph=False))


def _known_lengths(collection: Data) -> tuple[int, ...] | None:
    known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return tuple(collection.chunks[0]) if known else None


def _lengths(collection: Data) -> tuple[int, ...]:
    count = delayed(lambda chunk: chunk.shape[0])
    known = _known_lengths(collection)
    return known or tuple(compute(*map(count, _chunks(collection))))


def _like(column: Data, X: Data, count: int) -> list[Lazy]:
    if column is None or isinstance(column, Number):
        return [column] * count
    if not is_dask_collection(column):
        column = da.from_array(np.asarray(column))
    elif len(chunks := _chunks(column)) == count and _known_lengths(column) is None:
        return chunks
    lengths = _lengths(X)
    if not isinstance(column, da.Array):
        column = column.to_dask_array(lengths=True)
    elif _known_lengths(column) is None:
        column = column.copy().compute_chunk_sizes()
    if len(column) != sum(lengths):
        raise ValueError(f"X has {sum(lengths)} rows, but y or sample_weight has {len(column)}")
    return _chunks(column.rechunk({0: lengths}))
