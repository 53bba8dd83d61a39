"""A loaded model gives the outputs of the one that was saved, in the same types and shapes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import banach
from banach import BanachClassifier, BanachRegressor

pytestmark = pytest.mark.filterwarnings("error")

CONVEX = {"lam": 0.5, "width": 2.0}
X = np.random.default_rng(0).normal(size=(60, 3))
#: No one column gives these away, of which a fit would warn.
Y = X @ np.array([[0.6, 0.5], [0.6, -0.7], [0.5, 0.5]])
METHODS = ("predict", "predict_proba", "decision_function")
ATTRIBUTES = ("classes_", "coef_", "dual_coef_", "intercept_")


@pytest.fixture
def check_loaded(tmp_path):
    def check(model, rows):
        model.save(tmp_path / "model")
        loaded = banach.load(tmp_path / "model")
        for name in METHODS + ATTRIBUTES:
            assert hasattr(loaded, name) == hasattr(model, name)
            if hasattr(model, name):
                found = [getattr(each, name) for each in (loaded, model)]
                found = [method(rows) for method in found] if name in METHODS else found
                assert_array_equal(*found, strict=True)

    return check


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["9", "10"]),
        np.array(["9", "10", "-1"], object),
        np.array(["007", "1e3"], "U12"),
        np.array(["False", "True"]),
        np.array([True, False]),
        np.array([7, -2, 3], "i1"),
        np.array([2**63, 1], "u8"),
        np.array([1, 2], "f4"),
        np.array(["2020-01-02", "1999-12-31"], "M8[D]"),
        np.array([10, 9], "m8[h]"),
    ],
    ids=repr,
)
def test_labels_keep_their_type_and_order(check_loaded, labels):
    y = labels[np.digitize(Y[:, 0], [-0.4, 0.4][: len(labels) - 1])]
    model = BanachClassifier(**CONVEX).fit(X, y)
    assert_array_equal(model.classes_, np.unique(y), strict=True)
    check_loaded(model, X)


def test_a_class_of_no_weight_is_kept(check_loaded):
    y = np.digitize(Y[:, 0], [-0.4, 0.4])
    check_loaded(BanachClassifier(**CONVEX).fit(X, y, y != 1), X)


@pytest.mark.parametrize("y", [Y[:, 0], Y[:, :1], Y[:, :2]], ids=np.shape)
@pytest.mark.parametrize("settings", [CONVEX, {"kernel": "linear", "lam": 1e9}])
def test_values_keep_their_shape(check_loaded, y, settings):
    model = BanachRegressor(**settings).fit(X, y)
    assert model.predict(X).shape == y.shape
    check_loaded(model, X)


@pytest.mark.parametrize("names", [["a", "b", "c", "id", "kind"], range(5)])
def test_the_training_frame_is_accepted_with_its_row_ids(check_loaded, names):
    table = pd.DataFrame(X).assign(id=[f"row {at}" for at in range(60)], kind=list("xy") * 30)
    table.columns = names
    with pytest.warns(UserWarning, match="looks like a row id"):
        model = BanachRegressor(**CONVEX).fit(table, Y[:, 0])
    check_loaded(model, table)


def test_no_table_or_model_is_replaced_by_another_kind_of_file(tmp_path):
    model, saved, table = BanachRegressor(**CONVEX).fit(X, Y), tmp_path / "m", tmp_path / "d.csv"
    table.write_text("x,y\n1,2\n")
    model.save(saved)
    model.save(saved)
    for write, path in [
        (model.save, table),
        (model.report, table),
        (model.report, saved),
        (lambda path: model.export(path, "json"), saved),
    ]:
        earlier = path.read_bytes()
        with pytest.raises(FileExistsError, match="remove it first"):
            write(path)
        assert path.read_bytes() == earlier
    with pytest.raises(FileNotFoundError):
        model.save(tmp_path / "absent" / "m")


def test_a_refused_export_names_parameters(tmp_path):
    model = BanachRegressor(terms=2).fit(X, Y[:, 0] ** 2)
    with pytest.raises(ValueError, match='`shape="plain"` and one `width`'):
        model.export(tmp_path / "out", "libsvm")
