"""LightGBM on "data", on one thread: early stopping on every sixth row, and a fit to all rows.

The report has "error", and "size": the bytes of its trees if they were packed.
"""

from typing import Any

import lightgbm
import numpy as np

from common import Job, main, timed
from raw import Problem

# With no code or names: far less than LightGBM's own file takes.
SPLIT_BYTES, LEAF_BYTES = 4, 2
DEFAULT_LEAVES = 31


def fit(problem: Problem, leaves: int) -> Any:
    def trees(rounds: int) -> Any:
        kind = lightgbm.LGBMClassifier if problem.classify else lightgbm.LGBMRegressor
        return kind(
            n_estimators=rounds, num_leaves=leaves, learning_rate=0.05, n_jobs=1, verbose=-1
        )

    x, y = problem.x, problem.y
    held = np.arange(len(y)) % 6 == 5
    stop = lightgbm.early_stopping(50, verbose=False)
    trial = trees(3000).fit(x[~held], y[~held], eval_X=x[held], eval_y=y[held], callbacks=[stop])
    return trees(trial.best_iteration_).fit(x, y)


def report(problem: Problem, model: Any, rounds: int) -> Job:
    """The model after its first rounds."""
    predict = model.predict_proba if problem.classify else model.predict
    kept = model.booster_.dump_model(num_iteration=rounds)["tree_info"]
    ends = sum(tree["num_leaves"] for tree in kept)
    return {
        "error": problem.error(predict(problem.test_x, num_iteration=rounds)),
        "size": SPLIT_BYTES * (ends - len(kept)) + LEAF_BYTES * ends,
        "trees": len(kept),
    }


def run(job: Job) -> Job:
    problem = Problem.of(job["data"])
    seconds, model = timed(lambda: fit(problem, DEFAULT_LEAVES))
    return {"seconds": seconds, **report(problem, model, model.n_estimators)}


if __name__ == "__main__":
    main(run)
