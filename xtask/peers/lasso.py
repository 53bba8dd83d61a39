"""celer, skglm or LIBLINEAR on an ℓ1 problem with the square or the logistic loss.

The job has "data", "solver", "loss", "lambda", "bias" and "gap". With "gamma", the columns are
those of the Gaussian matrix. The solvers' tolerances mean different things, so each is tightened
until the gap, recomputed here, is reached. Only the fit at that tolerance is reported.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix
from scipy.special import entr, expit
from sklearn.metrics.pairwise import rbf_kernel

from common import Array, Job, fastest, load, main, timed

MANY = 100_000


def estimator(job: Job, rows: int, tol: float) -> Any:
    """Each library is imported only when it is asked for, since two of them are slow to load."""
    shared = {"tol": tol, "fit_intercept": job["bias"]}
    square, alpha, c = job["loss"] == "square", job["lambda"] / rows, 1 / job["lambda"]
    if job["solver"] == "celer":
        import celer

        if square:
            return celer.Lasso(alpha, max_iter=1000, **shared)
        return celer.LogisticRegression(C=c, max_iter=1000, **shared)
    if job["solver"] == "skglm":
        import skglm

        model = skglm.Lasso if square else skglm.SparseLogisticRegression
        return model(alpha, max_iter=1000, **shared)
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(C=c, l1_ratio=1, solver="liblinear", max_iter=MANY, **shared)


def gap(job: Job, x: Any, y: Array, model: Any) -> float:
    """The relative gap at the loss's own slopes, scaled until they are dual feasible."""
    weights = np.ravel(model.coef_)
    scores = x @ weights + (model.intercept_ if job["bias"] else 0.0)
    square = job["loss"] == "square"
    loss = 0.5 * (y - scores) ** 2 if square else np.logaddexp(0, -y * scores)
    dual = y - scores if square else y * expit(-y * scores)
    if job["bias"]:
        dual -= dual.mean()
    dual /= max(1.0, np.abs(x.T @ dual).max() / job["lambda"])
    bound = y * dual - 0.5 * dual**2 if square else entr(y * dual) + entr(1 - y * dual)
    return float(1 - bound.sum() / (loss.sum() + job["lambda"] * np.abs(weights).sum()))


def run(job: Job) -> Job:
    warnings.simplefilter("ignore")
    rows = load(job["data"])
    y = rows.signs()
    if "gamma" in job:
        # The transpose is the same matrix, in the column order that the solvers want.
        x = rbf_kernel(rows.x, gamma=job["gamma"]).T
    else:
        x = (csr_matrix if job["solver"] == "LIBLINEAR" else csc_matrix)(rows.x)
    if job["solver"] == "skglm":
        estimator(job, len(y), 1e-3).fit(x, y)  # compiles it
    for tol in np.logspace(-4, -14, 11):
        fit = partial(estimator(job, len(y), tol).fit, x, y)
        seconds, model = timed(fit)
        if gap(job, x, y, model) <= job["gap"]:
            break
    else:
        raise SystemExit(f"{job['solver']} does not reach the gap at any tolerance")
    if seconds < 1:
        seconds = fastest(fit)
    return {"seconds": seconds, "tol": tol}


if __name__ == "__main__":
    main(run)
