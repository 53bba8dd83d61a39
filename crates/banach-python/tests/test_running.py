"""What happens while a fit runs: progress, limits, Ctrl-C, other threads and warm starts."""

import _thread
import multiprocessing
import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning

from banach import BanachRegressor

X, Y = make_friedman1(400, noise=0.5, random_state=0)
#: FPPA needs far longer than any test to reach this gap.
ENDLESS = {"lam": 0.01, "width": 2.0, "solver": "fppa", "tol": 1e-15, "max_iter": 10**12}


@pytest.mark.parametrize("limit", [{"max_iter": 1}, {**ENDLESS, "time_limit": 0.1}])
def test_an_early_stop_warns_at_the_callers_line(limit):
    with pytest.warns(ConvergenceWarning, match="the model is the best so far") as caught:
        model = BanachRegressor(**{"lam": 0.01, "width": 1.0, **limit}).fit(X, Y)
    assert caught[0].filename == __file__
    assert model.report_["status"].endswith("limit") and model.gap_ > model.tol


def test_ctrl_c_from_another_thread_keeps_the_best_model_so_far(monkeypatch):
    started, lines = threading.Event(), []

    class Terminal:
        def write(self, text):
            lines.append(text)
            started.set()

        def flush(self):
            pass

    monkeypatch.setattr("sys.stderr", Terminal())
    # This thread can run only if the fit lets go of the GIL.
    threading.Thread(target=lambda: started.wait(60) and _thread.interrupt_main()).start()
    model = BanachRegressor(verbose=True, time_limit=60, **ENDLESS)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    assert "step" in lines[0]
    assert model.report_["status"] == "interrupted"
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("verbose", [False, True])
def test_only_a_verbose_fit_speaks(capfd, verbose):
    BanachRegressor(lam=1, width=1, verbose=verbose).fit(X, Y)
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "Certificate" in printed.err if verbose else printed.err == ""


def test_a_warm_start_begins_at_the_last_fit():
    model = BanachRegressor(lam=0.1, width=1, warm_start=True).fit(X, Y)
    cold, objective = model.n_iter_, model.report_["objective"]
    assert model.fit(X, Y).n_iter_ < cold / 2
    assert model.report_["objective"] == pytest.approx(objective, rel=1e-6)
    with pytest.raises(ValueError, match="other columns"):
        model.fit(X[:, :5], Y)


def terms_of_a_fit():
    return BanachRegressor(lam=1, width=1).fit(X, Y).n_terms_


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_forked_process_can_fit():
    expected = terms_of_a_fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(terms_of_a_fit).get(60) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="huge pages are Linux's")
def test_importing_leaves_the_process_its_huge_pages():
    # A child inherits PR_SET_THP_DISABLE (41), so it clears that first, and then gets it (42).
    code = "import ctypes; prctl = ctypes.CDLL(None).prctl; prctl(41, 0, 0, 0, 0); import banach"
    subprocess.run([sys.executable, "-c", f"{code}; assert prctl(42, 0, 0, 0, 0) <= 0"], check=True)
