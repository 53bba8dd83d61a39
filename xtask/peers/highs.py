"""HiGHS, through SciPy, on the hinge loss with an ℓ1 penalty and a free bias.

The job has "data" and "lambdas". With "gamma", the columns are those of the Gaussian matrix, which
is too dense to hand over whole: rows and columns then join as they are found to matter.
The report has "seconds" for all the λ together, and their "objectives".
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from sklearn.metrics.pairwise import rbf_kernel

from common import Array, Job, load, main, timed

# How many of the worst rows, and of the best columns, join in a round.
BATCH = 200
SLACK = 1e-7


def solve(x: Array, y: Array, weight: float) -> Any:
    """The programme in a⁺, a⁻, the rows' losses and the bias."""
    rows, columns = x.shape
    signed = sparse.csr_matrix(y[:, None] * x)
    margins = sparse.hstack([signed, -signed, sparse.identity(rows), y[:, None]])
    cost = np.concatenate([np.full(2 * columns, weight), np.ones(rows), [0.0]])
    bounds = [(0, None)] * (2 * columns + rows) + [(None, None)]
    result = linprog(cost, A_ub=-margins, b_ub=-np.ones(rows), bounds=bounds)
    if not result.success:
        raise SystemExit(result.message)
    return result


def worst(excess: Array, present: Array) -> Array:
    excess[present] = 0
    order = np.argsort(-excess)[:BATCH]
    return order[excess[order] > SLACK]


def generate(matrix: Array, y: Array, weights: list[float]) -> list[float]:
    """From the least λ up, where each working set nearly serves the next."""
    rows = columns = np.arange(BATCH)
    objectives = []
    for weight in weights:
        while True:
            result = solve(matrix[np.ix_(rows, columns)], y[rows], weight)
            plus, minus = result.x[: 2 * len(columns)].reshape(2, -1)
            scores = (plus - minus) @ matrix[columns] + result.x[-1]
            peaks = np.abs((y[rows] * result.ineqlin.marginals) @ matrix[rows])
            new_rows, new_columns = worst(1 - y * scores, rows), worst(peaks / weight - 1, columns)
            if len(new_rows) + len(new_columns) == 0:
                break
            rows, columns = np.append(rows, new_rows), np.append(columns, new_columns)
        objectives.append(result.fun)
        columns = columns[(plus != minus) | (np.arange(len(columns)) == 0)]
    return objectives


def run(job: Job) -> Job:
    rows = load(job["data"])
    y, weights = rows.signs(), job["lambdas"]
    if "gamma" in job:
        matrix = rbf_kernel(rows.x, gamma=job["gamma"])
        seconds, objectives = timed(lambda: generate(matrix, y, weights))
    else:
        seconds, objectives = timed(lambda: [solve(rows.x, y, weight).fun for weight in weights])
    return {"seconds": seconds, "objectives": objectives}


if __name__ == "__main__":
    main(run)
