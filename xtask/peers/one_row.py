"""LIBSVM's C call on one row, for the SVR that a grid search on "data" chooses.

The report has "terms", and "seconds" for one call, less the cost of calling C from Python.
"""

from collections.abc import Callable

from libsvm.svm import gen_svm_nodearray, libsvm
from libsvm.svmutil import svm_train

from common import Job, fastest, load, main
from svm import search

PASSES = 100


def run(job: Job) -> Job:
    rows = load(job["data"]).standardised()
    best = search(rows, regression=True)
    options = f"-q -s 3 -c {best.C} -g {best.gamma} -p {best.epsilon}"
    model = svm_train(rows.y.tolist(), rows.x.tolist(), options)
    nodes = [gen_svm_nodearray(row)[0] for row in rows.test_x.tolist()] * PASSES

    def seconds_a_call(call: Callable[[object], object]) -> float:
        return fastest(lambda: [call(row) for row in nodes]) / len(nodes)

    whole = seconds_a_call(lambda row: libsvm.svm_predict(model, row))
    overhead = seconds_a_call(lambda _: libsvm.svm_get_nr_sv(model))
    return {"seconds": whole - overhead, "terms": model.get_nr_sv()}


if __name__ == "__main__":
    main(run)
