"""Our own Python package, beside scikit-learn's SVC or beside its own local fit.

The job's "measure" names one of the functions below, each of which says what it takes.
"""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import psutil
from dask import delayed
from distributed import Client, wait
from sklearn.datasets import make_friedman1
from sklearn.svm import SVC

import banach
import banach.dask
from common import Array, Job, fastest, load, main, rmse, timed

CHUNK_ROWS = 125_000


def predict(job: Job) -> Job:
    """The times to fit and to predict "data", with "terms" and by an SVC of "gamma"."""
    rows = load(job["data"])
    ours = banach.BanachClassifier(terms=job["terms"], shape="plain")
    svc = SVC(C=10, gamma=job["gamma"])
    return {
        "fit_seconds": timed(lambda: ours.fit(rows.x, rows.y))[0],
        "svc_fit_seconds": timed(lambda: svc.fit(rows.x, rows.y))[0],
        "seconds": fastest(lambda: ours.predict(rows.test_x)),
        "svc_seconds": timed(lambda: svc.predict(rows.test_x))[0],
    }


def compress(job: Job) -> Job:
    """How often "terms" agree with an SVC of "gamma" on the test rows of "data"."""
    rows = load(job["data"])
    svc = SVC(C=10, gamma=job["gamma"]).fit(rows.x, rows.y)
    seconds, small = timed(lambda: banach.compress(svc, rows.x, terms=job["terms"]))
    agreement = np.mean(small.predict(rows.test_x) == svc.predict(rows.test_x))
    return {"seconds": seconds, "agreement": agreement, "support": len(svc.support_)}


def cluster() -> Any:
    return Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    )


def on_data(job: Job) -> Job:
    """The objectives of a local and a distributed fit of "data" with "settings"."""
    rows = load(job["data"])
    local_seconds, local = timed(
        lambda: banach.BanachClassifier(shape="plain", **job["settings"]).fit(rows.x, rows.y)
    )
    order = np.argsort(rows.y, kind="stable")
    with cluster():
        x = da.from_array(rows.x[order], (len(order) // 4 + 1, -1)).persist()
        wait(x)
        # The first fit also pays for the workers' imports.
        banach.dask.BanachClassifier(shape="plain", **job["settings"]).fit(
            x[::100], rows.y[order][::100]
        )
        model = banach.dask.BanachClassifier(shape="plain", **job["settings"])
        seconds, _ = timed(lambda: model.fit(x, rows.y[order]))
    return {
        "seconds": seconds,
        "objective": model.report_["objective"],
        "local_seconds": local_seconds,
        "local_objective": local.report_["objective"],
    }


def friedman_chunk(features: int, seed: int) -> Array:
    return np.column_stack(make_friedman1(CHUNK_ROWS, features, noise=1.0, random_state=seed))


def resident_growth(work: Callable[[], object]) -> int:
    """The most that this process's resident memory rises above its start during the work."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    work()
    done.set()
    return int(max(sizes) - sizes[0])


def free(job: Job) -> Job:
    """Fits of "terms" to "rows" of Friedman 1: on Dask, with a worker killed, and locally."""
    chunk = partial(friedman_chunk, job["features"])
    test, seeds = chunk(0), range(1, job["rows"] // CHUNK_ROWS + 1)
    shape = (CHUNK_ROWS, job["features"] + 1)
    chunks = [da.from_delayed(delayed(chunk)(seed), shape, float) for seed in seeds]
    model = banach.dask.BanachRegressor(terms=job["terms"], shape="plain")

    def fit(table: Any) -> Job:
        # Neither side is timed on making the rows.
        if isinstance(table, da.Array):
            wait(table := table.persist())
        start = time.perf_counter()
        growth = resident_growth(lambda: model.fit(table[:, :-1], table[:, -1]))
        error = rmse(model.predict(test[:, :-1]), test[:, -1])
        report = {"seconds": time.perf_counter() - start, "rmse": error, "growth": growth}
        print(report, file=sys.stderr)
        return report

    with cluster() as client:
        # The first fit also pays for whatever is loaded or allocated only once.
        eighth = fit(da.concatenate(chunks[: max(1, len(chunks) // 8)]))
        whole = fit(da.concatenate(chunks))
        processes = client.run(os.getpid)
        victim = next(iter(processes.values()))
        killer = threading.Timer(whole["seconds"] / 2, os.kill, (victim, signal.SIGKILL))
        killer.start()
        killed = fit(da.concatenate(chunks))
        killer.cancel()
        killed["happened"] = victim not in client.run(os.getpid).values()
    local = fit(np.concatenate([chunk(seed) for seed in seeds]))
    return {**whole, "eighth": eighth, "killed": killed, "local": local}


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (predict, compress, on_data, free)}
    main(lambda job: measures[job["measure"]](job))
