"""Fits on two worker processes, against local fits of the same rows."""

import os
import pickle
import signal
import threading
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_blobs

import banach
import banach.dask
from banach.dask._cluster import Cluster

pytestmark = pytest.mark.usefixtures("client")

ON_DATA = {"lam": 3.0, "width": 1.5, "tol": 1e-9}


def assert_only_the_model_travels(rounds, most):
    # The search and its review also carry 10,000 held-out scores, at most there and back.
    assert sorted(rounds)[-3] < most and max(rounds) < most + 2 * 8 * 10_000


def uneven(array):
    """Chunks of one row, of none, and of unequal sizes."""
    rows = len(array)
    return da.from_array(array, ((1, 0, rows // 4, rows - 1 - rows // 4), *array.shape[1:]))


def bumps(rows):
    """Two bumps with noise of 0.1, sorted by the target."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (rows, 4))
    y = 3 * np.exp(-2 * ((X - 0.4) ** 2).sum(1)) - 2 * np.exp(-2 * ((X + 0.4) ** 2).sum(1))
    y += 0.1 * rng.normal(size=rows)
    return X[np.argsort(y)], np.sort(y)


@pytest.fixture
def rounds(monkeypatch):
    """Notes the bytes of each request and reply, after calling whatever is in `before`."""
    ask = Cluster.ask

    class Rounds(list):
        before = staticmethod(lambda: None)

    def noted(self, request, blocks):
        seen.before()
        reply = ask(self, request, blocks)
        seen.append(len(request) + len(reply))
        return reply

    seen = Rounds()
    monkeypatch.setattr(Cluster, "ask", noted)
    return seen


def test_centres_on_class_sorted_chunks_reach_the_local_optimum(rounds):
    X, y = make_blobs(3300, 100, centers=2, cluster_std=25, shuffle=False, random_state=0)
    weights = np.random.default_rng(0).integers(0, 3, len(y))
    weights[0] = 0
    settings = {"lam": 60.0, "width": 7.0, "tol": 1e-9, "class_weight": "balanced"}
    local = banach.BanachClassifier(**settings).fit(X, y, weights)
    # Under this limit, no one worker may hold all the rows.
    model = banach.dask.BanachClassifier(memory="9M", **settings)
    model.fit(uneven(X), da.from_array(y, 2000), weights)

    assert model.report_["status"] == "optimal" and model.report_["certified_over"] == "data"
    assert model.report_["objective"] == pytest.approx(local.report_["objective"], rel=1e-9)
    assert_allclose(model.centres_, local.centres_, atol=1e-9)
    assert len(rounds) > 10 and max(rounds) < X.nbytes / 10
    chances = model.predict_proba(da.from_array(X, (2000, 70)))
    assert isinstance(chances, da.Array) and chances.shape == (3300, 2)
    # Their calibration is a sample's, so only the scores are the local ones.
    assert_allclose(chances.compute(), model.predict_proba(X))
    assert_allclose(model.decision_function(X), local.decision_function(X), atol=1e-5)
    assert model.score(uneven(X), y, weights) == pytest.approx(local.score(X, y, weights))


def test_frames_with_text_and_empty_partitions(pumps):
    table = pumps[0].assign(failed=pumps[1]).sort_values("design", ignore_index=True)
    table.loc[250, "flow"] = np.nan
    frame = dd.from_pandas(table, npartitions=4)
    frame, table = frame.map_partitions(lambda part: part[part.index >= 80]), table[80:]
    X, y = frame.drop(columns="failed"), frame["failed"]
    model = banach.dask.BanachClassifier(missing="mean", **ON_DATA).fit(X, y)
    rows = table.drop(columns="failed")
    local = banach.BanachClassifier(missing="mean", **ON_DATA).fit(rows, table["failed"])

    assert_allclose(model.decision_function(X).compute(), local.decision_function(rows), atol=1e-6)
    assert_array_equal(frame.assign(guess=model.predict(X))["guess"].compute(), local.predict(rows))
    assert b"dask" not in pickle.dumps(model.to_local())
    with pytest.raises(ValueError, match="chunk 4, row 26, column `flow`: the value is missing"):
        model.set_params(missing="error").fit(X, y)


def test_sparse_chunks_and_two_targets():
    X, y = bumps(200)
    X, y = np.where(X > 0, X, 0), np.column_stack([y, y**2])
    chunks = da.from_array(X, (70, 4)).map_blocks(sparse.csr_matrix)
    settings = {"lam": 30.0, "width": 0.7}
    model = banach.dask.BanachRegressor(**settings).fit(chunks, y)
    local = banach.BanachRegressor(**settings).fit(X, y)
    assert model.report_["objective"] == pytest.approx(local.report_["objective"], rel=1e-6)
    assert_array_equal(model.predict(uneven(X)).compute(), model.predict(X))
    assert model.score(uneven(X), uneven(y)) == pytest.approx(model.score(X, y), abs=1e-12)


def test_a_width_is_chosen_for_centres_on_the_data():
    X, y = bumps(6000)
    # Idle columns make the rows more than a sample holds.
    X = np.column_stack([X, np.zeros((len(X), 60))])
    model = banach.dask.BanachRegressor(lam=30, tol=1e-3, memory="9M")
    model.fit(uneven(X), uneven(y))
    assert (model.report_["rows"], model.report_["status"]) == (6000, "optimal")
    assert model.report_["held_out"]["rmse"] < 0.15
    assert np.std(model.predict(X) - y) < 0.15


def test_groups_are_found_across_chunks():
    X, y = bends(600)
    X["subject"] = np.arange(600) // 50
    with pytest.warns(UserWarning, match="`subject` looks like the id of a group"):
        model = banach.dask.BanachRegressor(terms=1).fit(dd.from_pandas(X, 6), y)
    assert model.report_["held_out"]["split"] == "blocks"


def test_few_rows_get_the_local_fit_under_any_settings():
    X, y = bumps(300)
    for settings in ({"terms": 2}, {"loss": "epsilon-insensitive", **ON_DATA}):
        model = banach.dask.BanachRegressor(**settings).fit(uneven(X), uneven(y))
        assert_array_equal(
            model.predict(X), banach.BanachRegressor(**settings).fit(X, y).predict(X)
        )


def bends(rows):
    """A frame with gaps and a category that both matter, a product, and noise of 0.1."""
    rng = np.random.default_rng(0)
    a, b, c, noise = rng.uniform(-1, 1, (4, rows))
    kind, gaps = rng.integers(3, size=rows), rng.random(rows) < 0.2
    y = a * b + np.where(gaps, 2, abs(c)) + np.array([0, 1, -1])[kind] + 0.1 * 3**0.5 * noise
    columns = {"a": a, "b": b, "c": np.where(gaps, np.nan, c), "kind": np.array(list("xyz"))[kind]}
    return pd.DataFrame(columns), pd.Series(y)


@pytest.mark.parametrize("settings", [{"terms": 4}, {"max_bytes": 1500}], ids=str)
def test_stages_are_learned_from_more_rows_than_a_sample_holds(settings, rounds, tmp_path):
    (X, y), (new, truth) = bends(110_000), bends(2000)
    model = banach.dask.BanachRegressor(**settings).fit(dd.from_pandas(X, 3), y)
    assert model.report_["rows"] == len(X) and not hasattr(model, "centres_")
    if "max_bytes" in settings:
        # The client measures the model, so the largest round brings it the sample.
        rounds.remove(max(rounds))
    assert_only_the_model_travels(rounds, 100_000)
    predicted = model.predict(dd.from_pandas(new, 2)).compute()
    assert_array_equal(predicted, model.predict(new))
    # Without the product, the error would be 0.35.
    assert np.std(predicted - truth) < 0.15
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size <= settings.get("max_bytes", np.inf)


@pytest.mark.parametrize("settings", [{}, {"max_bytes": 1200}], ids=str)
def test_few_rows_get_the_local_stages(settings):
    X, y = bends(400)
    model = banach.dask.BanachClassifier(**settings).fit(dd.from_pandas(X, 3), y > 1)
    local = banach.BanachClassifier(**settings).fit(X, y > 1)
    assert not hasattr(model, "centres_")
    assert_allclose(model.predict_proba(X), local.predict_proba(X), atol=1e-9)


def test_free_centres_send_only_the_model_and_outlive_a_worker(client, rounds):
    X, y = bumps(120_000)
    model = banach.dask.BanachRegressor(terms=2, shape="plain")
    expected = model.fit(uneven(X), uneven(y)).predict(X)
    assert model.report_["rows"] == len(X) and model.gap_ <= 1e-6
    assert np.std(expected - y) < 0.101
    assert len(rounds) > 10
    assert_only_the_model_travels(rounds, 10_000)

    processes = client.run(os.getpid)

    def kill_a_worker_with_rows():
        if len(rounds) == 4:
            holders = [who for key, who in client.who_has().items() if who and "prepare" in key[0]]
            os.kill(processes[holders[0][0]], signal.SIGKILL)

    rounds.clear()
    rounds.before = kill_a_worker_with_rows
    assert_array_equal(model.fit(uneven(X), uneven(y)).predict(X), expected)
    assert client.run(os.getpid) != processes


def test_ctrl_c_ends_the_search_on_the_worker(client):
    X, y = bumps(300)
    endless = {"lam": 0.01, "width": 2, "solver": "fppa", "tol": 1e-15, "max_iter": 10**12}

    def wait_until(searching):
        def running(dask_worker):
            return [str(task.key) for task in dask_worker.state.executing]

        for _ in range(300):
            time.sleep(0.1)
            if ("conclude" in str(client.run(running))) == searching:
                return True
        return False

    def interrupt():
        if wait_until(searching=True) and wait_until(searching=True):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        banach.dask.BanachRegressor(time_limit=60, **endless).fit(uneven(X), uneven(y))
    assert wait_until(searching=False)


def test_refusals():
    X, y = bumps(120_000)
    for settings, rows, targets, message in [
        ({"penalty": "rkhs"}, X, y, "other than l1 needs all rows on one machine"),
        ({}, X, y[1:], "120000 rows, but y has 119999"),
        ({}, X[:0], y[:0], "no rows"),
        ({"terms": 0}, X[:9], y[:9], "at least one term"),
    ]:
        with pytest.raises(ValueError, match=message):
            banach.dask.BanachRegressor(**settings).fit(da.from_array(rows, 50_000), targets)
