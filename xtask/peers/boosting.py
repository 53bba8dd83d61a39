"""scikit-learn's histogram gradient boosting on "data", at its defaults. It reports "rmse"."""

from sklearn.ensemble import HistGradientBoostingRegressor

from common import Job, load, main, rmse, timed


def run(job: Job) -> Job:
    rows = load(job["data"])
    model = HistGradientBoostingRegressor(random_state=0)
    seconds, _ = timed(lambda: model.fit(rows.x, rows.y))
    return {"seconds": seconds, "rmse": rmse(model.predict(rows.test_x), rows.test_y)}


if __name__ == "__main__":
    main(run)
