"""What the peers' scripts share.

A script takes its job as JSON in its one argument. It prints the line "timing" before each piece
of timed work, which restarts the time cap, and ends with one line of JSON that has "seconds".
"""

import gzip
import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.datasets import load_svmlight_files
from sklearn.preprocessing import StandardScaler

Job = dict[str, Any]
Array = NDArray[Any]
T = TypeVar("T")


@dataclass
class Rows:
    """Dense features and targets. Without a test file, the test rows are the training rows."""

    x: Array
    y: Array
    test_x: Array
    test_y: Array

    def standardised(self) -> "Rows":
        scaler = StandardScaler().fit(self.x)
        return Rows(scaler.transform(self.x), self.y, scaler.transform(self.test_x), self.test_y)

    def signs(self) -> Array:
        """+1 for the later of two classes, and -1 for the other."""
        return np.where(self.y == self.y.max(), 1.0, -1.0)


def main(work: Callable[[Job], Job]) -> None:
    print(json.dumps(work(json.loads(sys.argv[1]))))


def timed(work: Callable[[], T]) -> tuple[float, T]:
    print("timing", flush=True)
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    print("timed", flush=True)
    return seconds, result


def fastest(work: Callable[[], object], repeats: int = 3) -> float:
    return min(timed(work)[0] for _ in range(repeats))


def rmse(predicted: Array, true: Array) -> float:
    return float(np.sqrt(np.mean((predicted - true) ** 2)))


def load(data: Job) -> Rows:
    """Read the files that a `Data` of the Rust side describes."""
    form = data["format"]
    paths = [data["train"], data["test"] or data["train"]]
    if form["kind"] == "idx":
        x, test_x = (_idx(path, 16).reshape(-1, 784) / 255.0 for path in paths)
        labels = [data["labels"], data["test_labels"] or data["labels"]]
        return Rows(x, _idx(labels[0], 8), test_x, _idx(labels[1], 8))
    if form["kind"] == "libsvm":
        x, y, test_x, test_y = load_svmlight_files(paths)
        return Rows(x.toarray(), y, test_x.toarray(), test_y)
    header = 0 if form["header"] else None
    train, test = (pd.read_csv(path, sep=form["separator"], header=header) for path in paths)
    both = pd.concat([train, test])
    y = both.pop(both.columns[form["target"] - 1]).to_numpy()
    x = np.ascontiguousarray(pd.get_dummies(both).to_numpy(dtype=float))
    count = len(train)
    return Rows(x[:count], y[:count], x[count:], y[count:])


def _idx(path: str, header: int) -> Array:
    stored = Path(path).read_bytes()
    plain = gzip.decompress(stored) if path.endswith(".gz") else stored
    return np.frombuffer(plain, np.uint8, offset=header)
