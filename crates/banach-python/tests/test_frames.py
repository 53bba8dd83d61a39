"""Frames of polars and Arrow, and pandas' other types, against plain pandas."""

from datetime import date, time
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from banach import BanachClassifier, BanachRegressor
from banach._rows import read_inputs

pytestmark = pytest.mark.filterwarnings("error")

CONVEX = {"lam": 0.5, "width": 2.0, "missing": "mean"}
PRICES = [None, *(Decimal(at % 17) / 4 for at in range(59))]
CELLS = {
    "price": pa.array(PRICES, pa.decimal128(6, 2)),
    "kind": pa.array(["x", "y", None, "z"] * 15),
    "count": pa.array([1, 2, 3, 5, None] * 12),
    "on": pa.array([True, False, False] * 20),
    "code": pa.array(["7", "8"] * 30).dictionary_encode(),
}
ARROW = pa.table(CELLS)
PLAIN = ARROW.to_pandas().astype({"price": float})
Y = PLAIN["price"].fillna(2) + 2 * PLAIN["on"] + (PLAIN["kind"] == "x")


@pytest.mark.parametrize(
    "table",
    [
        ARROW,
        pl.from_arrow(ARROW),
        pl.from_arrow(ARROW).cast({"kind": pl.Enum(["w", "z", "y", "x"]), "count": pl.UInt8}),
        ARROW.to_pandas(),
        ARROW.to_pandas(types_mapper=pd.ArrowDtype),
        PLAIN.convert_dtypes(),
        PLAIN.convert_dtypes().astype(object),
    ],
    ids=["arrow", "polars", "enums", "decimals", "arrow-types", "nullable", "objects"],
)
def test_every_kind_of_frame_gives_the_same_model(table):
    expected, model = (BanachRegressor(**CONVEX).fit(rows, Y) for rows in (PLAIN, table))
    assert list(model.feature_names_in_) == list(CELLS)
    assert model.report_ == expected.report_
    assert_array_equal(model.predict(PLAIN), expected.predict(table))


def test_targets_of_polars_and_arrow_keep_their_names():
    table = pl.from_arrow(ARROW).drop_nulls()
    model = BanachClassifier(**CONVEX).fit(table.drop("kind"), table["kind"], table["price"] + 1)
    assert (model.report_["targets"], list(model.classes_)) == (["kind"], ["x", "y", "z"])
    for y in (table.select("price", "count"), table["price"]):
        model = BanachRegressor(**CONVEX).fit(table.select("on", "kind"), y)
        assert model.report_["targets"][0] == "price"
    with pytest.warns(UserWarning, match="left out 1 of 60|gives the target away") as caught:
        BanachRegressor(**CONVEX).fit(
            PLAIN.drop(columns="price"), pd.Series(PRICES, dtype=pd.ArrowDtype(CELLS["price"].type))
        )
    assert any("left out 1 of 60" in str(warning.message) for warning in caught)


def test_a_column_of_lists_is_named():
    with pytest.raises(ValueError, match="`other` holds several"):
        BanachRegressor().fit(pl.from_arrow(ARROW).with_columns(other=[1, 2]), Y)


@pytest.mark.parametrize(
    ("cell", "kind", "number"),
    [
        (time(18), pa.time64("us"), 0.75),
        (date(1970, 1, 3), pa.date64(), 2),
        (Decimal("1.5"), pa.decimal256(50, 2), 1.5),
        (2**60 + 1, pa.int64(), 2.0**60),
    ],
)
def test_the_rarer_types_of_arrow_are_numbers(cell, kind, number):
    table = pa.table({"x": pa.array([cell, None], kind)})
    frames = [table, table.to_pandas(), table.to_pandas(types_mapper=pd.ArrowDtype)]
    for frame in frames + ([] if isinstance(cell, Decimal) else [pl.from_arrow(table)]):
        inputs = read_inputs(frame)
        assert_array_equal(inputs.numbers, [[number], [np.nan]])
        assert inputs.dates == [0] * isinstance(cell, date)


def test_durations_are_never_taken_for_their_ticks():
    waits = pd.to_timedelta(Y, "D")
    for X, y in [(PLAIN, waits), (PLAIN, pl.from_pandas(waits)), (waits.to_numpy()[:, None], Y)]:
        with pytest.raises(ValueError, match="dates or durations"):
            BanachRegressor().fit(X, y)


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"day": object, "wait": object}),
        lambda frame: frame.assign(day=frame["day"].dt.tz_localize("UTC").dt.tz_convert("Japan")),
        lambda frame: pl.from_pandas(frame).with_columns(
            pl.col("day").dt.replace_time_zone("UTC").dt.convert_time_zone("Japan")
        ),
        lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
        pl.from_pandas,
        pa.table,
    ],
)
def test_dates_and_durations_count_days(form):
    days = pd.Series(19000 + np.arange(60) / 4).mask(np.arange(60) == 7)
    numbers = PLAIN.assign(day=days, wait=days % 3)
    table = form(
        PLAIN.assign(day=pd.to_datetime(days, unit="D"), wait=pd.to_timedelta(days % 3, "D"))
    )
    assert read_inputs(table).dates == [5]
    expected, model = (BanachRegressor(**CONVEX).fit(rows, Y) for rows in (numbers, table))
    assert_allclose(model.predict(table), expected.predict(numbers))
    assert_array_equal(model.predict(table), model.predict(numbers))


@pytest.mark.parametrize("kind", [int, float, "Int8", object, "category"])
def test_booleans_and_their_numbers_stand_in_for_each_other(kind):
    numbers = PLAIN.astype({"on": int}).astype({"on": kind})
    for first, later in [(PLAIN, numbers), (numbers, PLAIN)]:
        model = BanachRegressor(**CONVEX).fit(first, Y)
        assert_array_equal(model.predict(later), model.predict(first))
        held_out = [model.fit(first, Y, X_val=X, y_val=Y + 1).report_ for X in (first, later)]
        assert held_out[0] == held_out[1]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_booleans_may_come_back_in_an_array(form):
    table = PLAIN[["price", "on"]].astype({"on": object})
    table.loc[3, "on"] = None
    model = BanachRegressor(**CONVEX).fit(table, Y)
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        predicted = model.predict(form(table.to_numpy(float)))
    assert_allclose(predicted, model.predict(table))


def test_numbers_held_as_text_are_refused_unless_kept():
    table = PLAIN.assign(price=PLAIN["price"].map("{}".format).replace("nan", "-"))
    with pytest.raises(ValueError, match="`price` holds numbers as text, beside `-`.*to_numeric"):
        BanachRegressor(**CONVEX).fit(table, Y)
    with pytest.warns(UserWarning, match="is read as text"):
        BanachRegressor(keep="price", **CONVEX).fit(table, Y)


@pytest.mark.parametrize(("label", "summary"), [("Total", "sum"), (None, "sum"), ("Mean", "mean")])
def test_a_last_row_that_sums_up_the_others_is_skipped(label, summary):
    table = PLAIN[["price", "kind", "count"]].assign(y=Y)
    last = table.drop(columns="kind").agg([summary]).assign(kind=label)
    longer = pd.concat([table, last])
    y, longer_y = table.pop("y"), longer.pop("y")
    with pytest.warns(UserWarning, match="row 61: skipped"):
        model = BanachRegressor(**CONVEX).fit(longer, longer_y)
    assert_array_equal(model.predict(table), BanachRegressor(**CONVEX).fit(table, y).predict(table))


def test_spellings_of_a_category_merge_and_those_of_a_class_are_refused():
    clean = PLAIN.assign(kind=["axial", "screw", "axial"] * 20)
    table = PLAIN.assign(kind=["axial", "screw", "Axial "] * 20)
    with pytest.warns(UserWarning, match="count as one"):
        model = BanachRegressor(**CONVEX).fit(table, Y)
    assert_allclose(model.predict(table), BanachRegressor(**CONVEX).fit(clean, Y).predict(clean))
    with pytest.raises(ValueError, match="`no` and `NO`.* one class"):
        BanachClassifier(**CONVEX).fit(PLAIN, ["no", "yes", "NO"] * 20)
