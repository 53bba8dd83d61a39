"""LIBSVM, through scikit-learn: one Gaussian SVC or SVR, or a grid search for one.

The job has "data" and either "search": true, or "C", "gamma" and perhaps "epsilon" and "tol".
"standardise" scales the columns first, and "scores" adds the test rows' decision values.
The report has "seconds", "predict_seconds", "terms", and "accuracy" or "rmse".
"""

from typing import Any

import joblib
import numpy as np
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.svm import SVC, SVR

from common import Job, Rows, load, main, rmse, timed


def search(rows: Rows, regression: bool) -> Any:
    """Five values each of C and gamma, by shuffled 5-fold cross-validation on all cores."""
    spread = float(rows.y.std()) if regression else 1.0
    grid = {
        "C": spread * np.logspace(-1, 2, 5),
        "gamma": np.logspace(-1.5, 1, 5) / rows.x.shape[1],
    }
    model = SVR(epsilon=0.1 * spread) if regression else SVC()
    scoring = "neg_mean_squared_error" if regression else "accuracy"
    folds = KFold(5, shuffle=True, random_state=0)
    # LIBSVM releases the GIL, and threads spare the search the cost of starting processes.
    with joblib.parallel_config(backend="threading"):
        searched = GridSearchCV(model, grid, scoring=scoring, cv=folds, n_jobs=-1)
        return searched.fit(rows.x, rows.y).best_estimator_


def run(job: Job) -> Job:
    rows = load(job["data"])
    if job.get("standardise"):
        rows = rows.standardised()
    regression = job["data"]["regression"]
    if job.get("search"):
        seconds, model = timed(lambda: search(rows, regression))
    else:
        settings = {key: job[key] for key in ("C", "gamma", "epsilon", "tol") if key in job}
        model = (SVR if regression else SVC)(**settings)
        seconds, _ = timed(lambda: model.fit(rows.x, rows.y))
    report = {"seconds": seconds, "terms": len(model.support_), "C": model.C, "gamma": model.gamma}
    if job["data"]["test"] is None:
        return report
    report["predict_seconds"], predicted = timed(lambda: model.predict(rows.test_x))
    if regression:
        report["rmse"] = rmse(predicted, rows.test_y)
    else:
        report["accuracy"] = float(np.mean(predicted == rows.test_y))
    if job.get("scores"):
        scores = predicted if regression else model.decision_function(rows.test_x)
        report["scores"] = scores.tolist()
    return report


if __name__ == "__main__":
    main(run)
