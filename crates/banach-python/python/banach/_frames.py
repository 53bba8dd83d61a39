"""The columns of frames: pandas' own, and through Narwhals those of polars, Arrow and others."""

from collections.abc import Hashable, Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

#: An array, a list, a SciPy sparse matrix, or a frame or series.
Data: TypeAlias = Any

_NUMBER_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal")


class Text(NamedTuple):
    """Each cell as a position in `levels`, or -1 if it is missing."""

    levels: list[str]
    codes: NDArray[np.intp]


class Columns(NamedTuple):
    #: The columns that are not text, as one table of floats.
    numbers: Data
    #: Each other column, with its position.
    texts: list[tuple[int, Text]]
    #: The positions of the numbers that count days since 1970.
    dates: list[int]


def is_pandas(data: Data) -> bool:
    return hasattr(data, "iloc")


def is_frame(data: Data) -> bool:
    return bool(data.ndim == 2) if is_pandas(data) else nw.dependencies.is_into_dataframe(data)


def column_names(frame: Data) -> list[Any]:
    return list((frame if is_pandas(frame) else nw.from_native(frame)).columns)


def split(frame: Data) -> Columns:
    """A frame's columns by kind.

    As in a CSV file, True and False are two categories. Dates, times of day and durations count
    days, and a date with a time zone is taken in UTC.
    """
    return _split_pandas(frame) if is_pandas(frame) else _split_other(nw.from_native(frame))


def is_gap(cell: object) -> bool:
    """Whether a cell is None, or a NaN, NaT or NA, which do not equal themselves."""
    same = cell == cell
    return cell is None or not (isinstance(same, bool | np.bool_) and same)


def factorized(cells: Sequence[Hashable]) -> tuple[NDArray[np.intp], list[Hashable]]:
    """Each cell's position among the distinct cells, or -1 for a gap. They need have no order."""
    levels = [cell for cell in dict.fromkeys(cells) if not is_gap(cell)]
    positions = {level: at for at, level in enumerate(levels)}
    return np.fromiter((positions.get(cell, -1) for cell in cells), np.intp, len(cells)), levels


def _text(codes: NDArray[np.intp], levels: Data) -> Text:
    return Text([str(level) for level in levels], codes.astype(np.intp, copy=False))


def _days(times: Data) -> NDArray[np.float64]:
    """NumPy's dates or durations as days, with NaN for NaT."""
    spans = times - np.datetime64(0, "D") if times.dtype.kind == "M" else times
    return np.asarray(spans / np.timedelta64(1, "D"))


def _floats(cells: Data) -> NDArray[np.float64]:
    """Python's decimals, and its dates and times of day as days, with NaN for a gap."""

    def value(cell: Any) -> float:
        if isinstance(cell, time):
            seconds = 3600 * cell.hour + 60 * cell.minute + cell.second
            return (seconds + cell.microsecond / 1e6) / 86400
        return (cell - date(1970, 1, 1)).days if isinstance(cell, date) else float(cell)

    return np.array([np.nan if is_gap(cell) else value(cell) for cell in cells], np.float64)


def refuse_ticks(data: Data, name: str) -> None:
    """As floats, NumPy's dates and durations would count in any unit, and NaT would be -2**63."""
    if getattr(getattr(data, "dtype", None), "kind", None) in ("m", "M"):
        raise ValueError(f"{name} holds dates or durations; make numbers of them, such as days")


def _side_by_side(rows: int, columns: list[Data]) -> Data:
    return np.column_stack(columns) if columns else np.empty((rows, 0))


def _split_pandas(frame: Data) -> Columns:
    import pandas as pd
    from pandas.api.types import infer_dtype, is_numeric_dtype

    numeric, texts, dates, kinds = [], [], [], list(frame.dtypes)
    days = {}
    for at, kind in enumerate(kinds):
        objects = infer_dtype(frame.iloc[:, at]) if kind == np.dtype(object) else None
        if kind.kind == "M" or objects in ("date", "datetime"):
            dates.append(at)
            instants = pd.DatetimeIndex(pd.to_datetime(frame.iloc[:, at], utc=True))
            days[at] = _days(instants.tz_localize(None).to_numpy())
        elif kind.kind == "m" or objects == "timedelta":
            days[at] = _days(pd.TimedeltaIndex(frame.iloc[:, at]).to_numpy())
        elif kind.type is time or objects == "time":
            days[at] = _floats(frame.iloc[:, at])
        if (
            at in days
            or objects in _NUMBER_OBJECTS
            or (kind.kind != "b" and is_numeric_dtype(kind))
        ):
            numeric.append(at)
        else:
            texts.append((at, _text(*frame.iloc[:, at].factorize())))
    if not days and all(
        isinstance(kinds[at], pd.SparseDtype) or kinds[at].kind != "O" for at in numeric
    ):
        return Columns(frame.iloc[:, numeric] if texts else frame, texts, dates)
    # NumPy makes no float of the NA among objects or decimals.
    columns = [
        days[at] if at in days else frame.iloc[:, at].to_numpy(np.float64, na_value=np.nan)
        for at in numeric
    ]
    return Columns(_side_by_side(len(frame), columns), texts, dates)


def _split_other(frame: Data) -> Columns:
    numbers, texts, dates = [], [], []
    for at, column in enumerate(frame.iter_columns()):
        if column.dtype.is_nested():
            raise ValueError(f"column `{column.name}` holds several values a row; split or drop it")
        if column.dtype in (nw.Date, nw.Datetime):
            dates.append(at)
        if column.dtype in (nw.Date, nw.Datetime, nw.Duration):
            numbers.append(_days(column.to_numpy()))
        elif column.dtype in (nw.Int64, nw.UInt64):
            # Arrow refuses a cast that rounds.
            numbers.append(column.to_numpy().astype(np.float64))
        elif column.dtype.is_numeric():
            numbers.append(column.cast(nw.Float64).to_numpy())
        else:
            # Narwhals has no type for Arrow's date64 and decimal256.
            cells = column.to_list()
            first = next((cell for cell in cells if cell is not None), None)
            if column.dtype == nw.Time or isinstance(first, date | Decimal):
                dates += [at] * isinstance(first, date)
                numbers.append(_floats(cells))
            else:
                texts.append((at, _text(*factorized(cells))))
    return Columns(_side_by_side(len(frame), numbers), texts, dates)
