"""Every kind of input, in the few shapes that the native module reads."""

from numbers import Number
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
#: An array, a list, a SciPy sparse matrix, or a pandas frame or series.
Data: TypeAlias = Any

_NUMBER_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal")


class Sparse(NamedTuple):
    features: int
    starts: NDArray[np.uintp]
    columns: NDArray[np.uint32]
    values: Floats


class Text(NamedTuple):
    """Each cell as a position in `levels`, or -1 if it is missing."""

    levels: list[str]
    codes: NDArray[np.intp]


class Inputs(NamedTuple):
    numbers: Array | Sparse
    texts: list[tuple[int, Text]]
    names: list[str]
    source: str | None


class Targets(NamedTuple):
    columns: list[tuple[str, Floats | Text]]
    #: The distinct labels in sorted order, of which regression has none.
    labels: Array


class Labelled(NamedTuple):
    inputs: Inputs
    targets: list[tuple[str, Floats | Text]]
    weights: Floats | None
    groups: Text | None


def is_frame(data: Data) -> bool:
    return hasattr(data, "iloc") and data.ndim == 2


def read_inputs(X: Data, source: str | None = None) -> Inputs:
    """The columns of X. Floats are not copied here, whatever their layout."""
    if not is_frame(X):
        return Inputs(_numbers(X), [], [], source)
    texts = [
        (at, _text(X.iloc[:, at])) for at, kind in enumerate(X.dtypes) if _is_text(X, at, kind)
    ]
    named = bool(texts) or all(isinstance(name, str) for name in X.columns)
    names = [str(name) for name in X.columns] if named else []
    numeric = sorted(set(range(X.shape[1])).difference(at for at, _ in texts))
    if texts and not numeric:
        return Inputs(np.empty((len(X), 0)), texts, names, source)
    return Inputs(_numbers(X.iloc[:, numeric] if texts else X), texts, names, source)


def _is_text(frame: Data, at: int, kind: Any) -> bool:
    from pandas.api.types import infer_dtype

    if kind.kind in "mM":
        name = frame.columns[at]
        raise ValueError(f"column `{name}` holds times; make numbers of them, or drop it")
    if kind == np.dtype(object):
        return infer_dtype(frame.iloc[:, at]) not in _NUMBER_OBJECTS
    # As in a CSV file, True and False are two categories.
    return kind.kind not in "iufc"


def _text(column: Data) -> Text:
    codes, levels = column.factorize()
    return Text([str(level) for level in levels], codes.astype(np.intp, copy=False))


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


def _target_names(y: Data, count: int) -> list[str]:
    given = list(y.columns) if is_frame(y) else [getattr(y, "name", None)]
    if len(given) == count and all(isinstance(name, str) for name in given):
        return [str(name) for name in given]
    return ["y"] if count == 1 else [f"y{at + 1}" for at in range(count)]


def _present(cells: Array) -> NDArray[np.bool_]:
    if cells.dtype != object:
        return np.asarray(cells == cells)
    known = (str, bytes, Number, np.generic)
    return np.fromiter((isinstance(cell, known) and cell == cell for cell in cells), bool)


def _coded(cells: Array) -> tuple[Text, Array]:
    present = _present(cells)
    labels, positions = np.unique(cells[present], return_inverse=True)
    codes = np.full(len(cells), -1, np.intp)
    codes[present] = positions
    return Text([str(label) for label in labels], codes), labels


def _would_merge(labels: list[str]) -> bool:
    """Whether the model, which compares numerals as floats, cannot tell some labels apart."""
    try:
        return len({float(label) for label in labels}) < len(labels)
    except ValueError:
        return False


def read_classes(y: Data) -> Targets:
    cells = column_or_1d(np.asarray(y), warn=True)
    check_classification_targets(cells[_present(cells)])
    text, labels = _coded(cells)
    if _would_merge(text.levels):
        raise ValueError(
            "two labels are the same number, as '1' and '1.0' are; give them other names"
        )
    return Targets([(_target_names(y, 1)[0], text)], labels)


def read_values(y: Data) -> Targets:
    values = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
    columns = np.require(values, requirements="A").reshape(len(values), -1).T
    return Targets(list(zip(_target_names(y, len(columns)), columns, strict=True)), np.empty(0))


def read_weights(weights: Data, rows: int) -> Floats | None:
    if weights is None:
        return None
    if isinstance(weights, Number):
        weights = np.full(rows, weights)
    values = np.asarray(weights, np.float64)
    if values.ndim != 1:
        raise ValueError(f"sample_weight must have one dimension, not the shape {values.shape}")
    return np.require(values, requirements="A")


def read_groups(groups: Data) -> Text | None:
    return None if groups is None else _coded(column_or_1d(np.asarray(groups)))[0]
