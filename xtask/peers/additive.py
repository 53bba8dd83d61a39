"""InterpretML's explainable boosting machine on "data", with no interactions, on one thread.

The report has "error", and "size": the numbers in its tables.
"""

from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

from common import Job, main, timed
from raw import Problem


def run(job: Job) -> Job:
    problem = Problem.of(job["data"])
    kind = ExplainableBoostingClassifier if problem.classify else ExplainableBoostingRegressor
    model = kind(interactions=0, n_jobs=1)
    seconds, _ = timed(lambda: model.fit(problem.x, problem.y))
    predict = model.predict_proba if problem.classify else model.predict
    size = sum(scores.size for scores in model.term_scores_)
    return {"seconds": seconds, "error": problem.error(predict(problem.test_x)), "size": size}


if __name__ == "__main__":
    main(run)
