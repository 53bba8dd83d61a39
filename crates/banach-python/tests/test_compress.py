import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_friedman1, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import banach


@pytest.mark.parametrize(
    "rows",
    [make_moons(900, noise=0.3, random_state=0), make_blobs(900, cluster_std=1.5, random_state=0)],
)
def test_a_few_terms_agree_with_an_svc_on_new_rows(rows):
    X, y = rows[0], np.array(["a", "b", "c"])[rows[1]]
    svc = make_pipeline(StandardScaler(), SVC()).fit(X[:450], y[:450])
    small = banach.compress(svc, X[:450], terms=6)
    assert small.n_terms_ <= 6 < len(svc[-1].support_) / 10
    agreement = np.mean(small.predict(X[450:]) == svc.predict(X[450:]))
    assert agreement > 0.97
    assert small.fidelity_.measure == "agreement"
    assert small.fidelity_.fitted == np.mean(small.predict(X[:450]) == svc.predict(X[:450]))
    assert small.fidelity_.held_out == pytest.approx(agreement, abs=0.03)


@pytest.mark.parametrize("original", [SVR(C=10), KernelRidge(kernel="rbf", gamma=0.5)])
def test_a_few_terms_follow_a_regressor_on_new_rows(original):
    X, y = make_friedman1(900, 5, noise=1, random_state=0)
    original.fit(X[:450], y[:450])
    small = banach.compress(original, X[:450], terms=10)
    difference = np.sqrt(np.mean((small.predict(X[450:]) - original.predict(X[450:])) ** 2))
    assert difference < 0.05 * y.std()
    assert small.fidelity_.measure == "rmse"
    assert difference / 2 < small.fidelity_.held_out < 2 * difference


def test_the_original_must_be_fitted():
    with pytest.raises(NotFittedError):
        banach.compress(SVC(), np.eye(3), terms=2)
