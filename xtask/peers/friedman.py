"""Writes scikit-learn's Friedman 1 problem, with noise 1, as CSV at full precision.

The job has "features", and "files": a list of [path, rows, seed]. The target is the last column.
"""

import numpy as np
from sklearn.datasets import make_friedman1

from common import Job, main, timed


def write(job: Job) -> None:
    for path, rows, seed in job["files"]:
        x, y = make_friedman1(rows, job["features"], noise=1.0, random_state=seed)
        np.savetxt(path, np.column_stack([x, y]), fmt="%.17g", delimiter=",")


if __name__ == "__main__":
    main(lambda job: {"seconds": timed(lambda: write(job))[0]})
