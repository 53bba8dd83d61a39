"""Targets, and the weights and groups that come with them."""

from contextlib import suppress
from numbers import Number
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ._frames import Data, Text, column_names, factorized, is_frame, is_gap, is_pandas, refuse_ticks
from ._rows import Array, Floats, Inputs


class Form(NamedTuple):
    """What y was like. The model's file keeps this, so that a loaded model answers in kind."""

    #: NumPy's name for the labels' type.
    dtype: str
    #: Whether y had columns, as opposed to one dimension.
    columns: bool
    #: The labels that only rows of no weight have.
    weightless: list[str]


class Kinds(NamedTuple):
    """The values that y takes, in some rows or in all."""

    #: The distinct labels in sorted order, of which regression has none.
    labels: Array
    #: Those that a row with some weight has.
    weighted: Array
    columns: bool = False

    def form(self) -> Form:
        dtype, weighted = self.labels.dtype, set(self.weighted)
        weightless = [str(label) for label in self.labels if label not in weighted]
        return Form("T" if dtype.kind == "T" else dtype.str, self.columns, weightless)


class Targets(NamedTuple):
    columns: list[tuple[str, Floats | Text]]
    kinds: Kinds


class Labelled(NamedTuple):
    inputs: Inputs
    targets: list[tuple[str, Floats | Text]]
    weights: Floats | None = None
    groups: Text | None = None
    form: Form | None = None


def merge_kinds(parts: list[Kinds]) -> Kinds:
    labels, weighted, columns = zip(*parts, strict=True)
    return Kinds(np.unique(np.concatenate(labels)), np.unique(np.concatenate(weighted)), columns[0])


def _names(y: Data, count: int) -> list[str]:
    given = column_names(y) if is_frame(y) else [getattr(y, "name", None)]
    if len(given) == count and all(isinstance(name, str) and name for name in given):
        return [str(name) for name in given]
    return ["y"] if count == 1 else [f"y{at + 1}" for at in range(count)]


def _present(cells: Array) -> NDArray[np.bool_]:
    if cells.dtype != object:
        return np.asarray(cells == cells)
    return np.fromiter((isinstance(cell, str) or not is_gap(cell) for cell in cells), bool)


def _would_merge(labels: list[str]) -> bool:
    """Whether the model, which compares numerals as floats, cannot tell some labels apart."""
    try:
        return len({float(label) for label in labels}) < len(labels)
    except ValueError:
        return False


def read_classes(y: Data, weights: Floats | None = None) -> Targets:
    cells = column_or_1d(np.asarray(y), warn=True)
    present = _present(cells)
    check_classification_targets(cells[present])
    labels, positions = np.unique(cells[present], return_inverse=True)
    text = Text([str(label) for label in labels], np.full(len(cells), -1, np.intp))
    text.codes[present] = positions
    if _would_merge(text.levels):
        raise ValueError(
            "two labels are the same number, as '1' and '1.0' are; give them other names"
        )
    weighted = labels
    # The native module refuses weights of another length.
    if weights is not None and len(weights) == len(cells):
        weighted = labels[np.unique(positions[weights[present] > 0])]
    return Targets([(_names(y, 1)[0], text)], Kinds(labels, weighted))


def read_values(y: Data, weights: Floats | None = None) -> Targets:
    cells = y
    refuse_ticks(np.asarray(y), "y")
    if is_pandas(y) and any(kind.kind == "O" for kind in (y.dtypes if y.ndim == 2 else [y.dtype])):
        cells = y.to_numpy(object, na_value=np.nan)
    values = check_array(cells, dtype=np.float64, ensure_2d=False, ensure_all_finite=False)
    columns = np.require(values, requirements="A").reshape(len(values), -1).T
    named = list(zip(_names(y, len(columns)), columns, strict=True))
    return Targets(list(named), Kinds(np.empty(0), np.empty(0), values.ndim > 1))


def read_weights(weights: Data, y: Data) -> Floats | None:
    if weights is None:
        return None
    if isinstance(weights, Number):
        weights = np.full(len(np.asarray(y)), weights)
    values = np.asarray(weights, np.float64)
    if values.ndim != 1:
        raise ValueError(f"sample_weight must have one dimension, not the shape {values.shape}")
    return np.require(values, requirements="A")


def read_groups(groups: Data) -> Text | None:
    if groups is None:
        return None
    cells = column_or_1d(np.asarray(groups))
    codes, levels = factorized(cells.tolist())
    return Text([str(number) for number in range(len(levels))], codes)


def labels_spelt(spellings: list[str], dtype: str | None) -> Array:
    """Labels from a model's file. With no `dtype`, they are numbers or booleans if all spell so."""
    if dtype is None:
        return _inferred(spellings)
    kind = np.dtype(dtype)
    if kind.kind == "b":
        return np.array([spelling == "True" for spelling in spellings])
    if kind.kind == "m":
        return np.array([int(spelling.split()[0]) for spelling in spellings], kind)
    return np.array(spellings, kind)


def _inferred(spellings: list[str]) -> Array:
    if spellings == ["False", "True"]:
        return np.array([False, True])
    for kind in (int, float):
        with suppress(ValueError, OverflowError):
            numbers = np.array([kind(spelling) for spelling in spellings], kind)
            # Python reads more than the model does as numbers: `inf` and `1_000`.
            if np.isfinite(numbers).all() and "_" not in "".join(spellings):
                return numbers
    return np.array(spellings)
