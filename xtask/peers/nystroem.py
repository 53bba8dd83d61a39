"""Ridge regression on 1,000 random Gaussian centres, on "data". It reports "rmse".

This is the model of scikit-learn's Nystroem followed by Ridge. Summing the normal equations block
by block is faster, and never holds the rows × centres matrix. The choice of γ is not timed.
"""

from collections.abc import Callable

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from common import Array, Job, load, main, rmse, timed

CENTRES = 1000
BLOCK = 4096
RIDGE = 1e-3
TRIAL_ROWS = 20_000


def fit(x: Array, y: Array, gamma: float) -> Callable[[Array], Array]:
    centres = x[np.random.default_rng(0).choice(len(x), CENTRES, replace=False)]
    mean = y.mean()
    normal, right = RIDGE * rbf_kernel(centres, gamma=gamma), np.zeros(CENTRES)
    for start in range(0, len(x), BLOCK):
        block = rbf_kernel(x[start : start + BLOCK], centres, gamma=gamma)
        normal += block.T @ block
        right += block.T @ (y[start : start + BLOCK] - mean)
    weights = np.linalg.solve(normal, right)
    return lambda rows: mean + rbf_kernel(rows, centres, gamma=gamma) @ weights


def choose_gamma(x: Array, y: Array) -> float:
    """The best of six values, fitted on some training rows and scored on the next ones."""
    fitted, scored = slice(TRIAL_ROWS), slice(TRIAL_ROWS, 2 * TRIAL_ROWS)

    def error(gamma: float) -> float:
        return rmse(fit(x[fitted], y[fitted], gamma)(x[scored]), y[scored])

    return float(min(np.logspace(-2, 0.5, 6) / x.shape[1], key=error))


def run(job: Job) -> Job:
    rows = load(job["data"]).standardised()
    gamma = choose_gamma(rows.x, rows.y)
    seconds, predict = timed(lambda: fit(rows.x, rows.y, gamma))
    return {"seconds": seconds, "gamma": gamma, "rmse": rmse(predict(rows.test_x), rows.test_y)}


if __name__ == "__main__":
    main(run)
