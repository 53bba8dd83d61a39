"""Intervals, novelty, explanations, importance, thresholds and the page."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.metrics import recall_score

import banach
import banach.dask
from banach import BanachClassifier, BanachRegressor

CONVEX = {"lam": 0.5, "width": 2.0}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 3))
Y = 2 * X[:, 0] - X[:, 2] + 0.5 * RNG.normal(size=len(X))
OLD, NEW = slice(1000), slice(1000, None)


@pytest.mark.parametrize(
    "y", [Y, Y[:, None], np.c_[Y, 1e3 * (Y + X[:, 1])]], ids=["flat", "one", "two"]
)
def test_a_regressor_answers_in_the_shape_of_its_targets(y, tmp_path):
    BanachRegressor(kernel="linear").fit(X[OLD], y[OLD]).save(tmp_path / "model")
    model = banach.load(tmp_path / "model")
    low, high = np.moveaxis(model.predict_interval(X[NEW], 0.8), -1, 0)
    assert low.shape == y[NEW].shape
    assert_allclose(((low < y[NEW]) & (y[NEW] < high)).mean(0), 0.8, atol=0.06)
    assert_allclose(model.explain(X[NEW]).sum(-1), model.predict(X[NEW]), atol=1e-9)
    assert 0.02 < np.mean(model.novelty(X[NEW]) > 0.95) < 0.08
    with pytest.raises(ValueError, match="`coverage` is a share"):
        model.predict_interval(X, 90)


@pytest.mark.parametrize("labels", [["9", "10"], ["a", "b"], ["9", "10", "-1"]])
def test_a_classifiers_contributions_sum_to_its_decision_function(labels):
    y = np.array(labels)[np.digitize(Y[OLD], [-1, 1][: len(labels) - 1])]
    model = BanachClassifier(**CONVEX).fit(X[OLD], y)
    scores = model.decision_function(X[NEW])
    assert_allclose(model.explain(X[NEW]).sum(1), scores.max(1) if scores.ndim == 2 else scores)


@pytest.mark.filterwarnings("ignore:.*id")
def test_a_column_that_was_left_out_keeps_its_place():
    table = pd.DataFrame(X[OLD], columns=["a", "b", "c"])
    table.insert(1, "name", [f"row {at}" for at in RNG.permutation(1000)])
    model = BanachRegressor(kernel="linear").fit(table, Y[OLD])
    assert_allclose(model.feature_importances_, [0.8, 0, 0, 0.2], atol=0.04)
    assert_allclose(model.explain(table).std(0), [0, 2, 0, 0, 1], atol=0.15)


@pytest.mark.parametrize("positive", [None, False])
def test_a_threshold_gives_the_recall(positive):
    y = Y + RNG.normal(size=len(Y)) > 1
    model = BanachClassifier(min_recall=0.97, positive=positive, **CONVEX).fit(X[OLD], y[OLD])
    found = recall_score(y[NEW], model.predict(X[NEW]), pos_label=positive is None)
    assert found == pytest.approx(0.97, abs=0.025)


def test_the_page_is_the_commands_and_a_notebook_shows_its_summary(pumps, command, tmp_path):
    model = BanachClassifier(**CONVEX)
    assert "What matters most" not in model._repr_html_()
    model.fit(*pumps).save(tmp_path / "model")
    assert "What matters most" in model._repr_html_()
    assert "What matters most" in model._repr_mimebundle_()["text/html"]
    pumps[0].assign(failed=pumps[1]).to_csv(tmp_path / "rows.csv", index=False)
    model.report(tmp_path / "ours.html", *pumps)
    command("report", tmp_path / "model", tmp_path / "rows.csv", "-o", tmp_path / "theirs.html")
    assert (tmp_path / "ours.html").read_text() == (tmp_path / "theirs.html").read_text()


def test_a_fit_on_dask_has_the_same_answers(client):
    local = BanachRegressor(**CONVEX).fit(X[OLD], Y[OLD])
    model = banach.dask.BanachRegressor(**CONVEX).fit(da.from_array(X[OLD], 400), Y[OLD])
    assert_allclose(model.feature_importances_, local.feature_importances_, atol=0.01)
    assert_allclose(model.predict_interval(X[NEW]), local.predict_interval(X[NEW]), atol=0.1)
    assert_array_equal(model.novelty(da.from_array(X, 700)).compute(), model.novelty(X))


def test_a_large_lambda_does_not_make_the_probabilities_timid():
    x, y = make_blobs(6000, 100, centers=2, cluster_std=25, random_state=0)
    model = BanachClassifier(lam=60.0, width=7.0).fit(x[:3000], y[:3000])
    confidence = model.predict_proba(x[3000:]).max(1).mean()
    assert model.score(x[3000:], y[3000:]) > 0.7
    assert confidence == pytest.approx(model.score(x[3000:], y[3000:]), abs=0.08)
