"""Every kind of input, in the few shapes that the native module reads."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

from ._frames import Data, Text, column_names, is_frame, refuse_ticks, split

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]


class Sparse(NamedTuple):
    features: int
    starts: NDArray[np.uintp]
    columns: NDArray[np.uint32]
    values: Floats


class Inputs(NamedTuple):
    numbers: Array | Sparse
    texts: list[tuple[int, Text]]
    dates: list[int]
    names: list[str]
    source: str | None


def read_inputs(X: Data, source: str | None = None) -> Inputs:
    """The columns of X. Floats are not copied here, whatever their layout."""
    if not is_frame(X):
        refuse_ticks(X, "X")
        return Inputs(_numbers(X), [], [], [], source)
    (numbers, texts, dates), given = split(X), column_names(X)
    named = bool(texts) or all(isinstance(name, str) for name in given)
    names = [str(name) for name in given] if named else []
    if texts and len(texts) == len(given):
        return Inputs(np.empty((len(X), 0)), texts, dates, names, source)
    return Inputs(_numbers(numbers), texts, dates, names, source)


def _numbers(X: Data) -> Array | Sparse:
    # The native module finds missing and infinite cells, and names them.
    X = check_array(X, "csr", dtype=[np.float64, np.float32], ensure_all_finite=False)
    if not issparse(X):
        return np.asarray(np.require(X, requirements="A"))
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    columns = X.indices[: X.nnz]
    if X.shape[1] > np.iinfo(np.uint32).max:
        raise ValueError(f"{X.shape[1]} columns are too many")
    columns = columns.view(np.uint32) if columns.itemsize == 4 else columns.astype(np.uint32)
    return Sparse(
        X.shape[1],
        X.indptr.astype(np.uintp),
        np.require(columns, requirements=["C", "A"]),
        np.require(X.data[: X.nnz], np.float64, ["C", "A"]),
    )
