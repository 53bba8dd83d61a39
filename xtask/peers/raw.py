"""A raw CSV table whose target is last, as the peers that take text and gaps read it.

The error is the RMSE, or for classes the root of the Brier score summed over the classes.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from common import Array, Job, rmse


class Problem:
    """The rows of both files, with text as categories and any labels as their sorted positions."""

    def __init__(self, train: Path, test: Path, classify: bool) -> None:
        self.train, self.test, self.classify = train, test, classify
        parts = [pd.read_csv(path) for path in (train, test)]
        both, count = pd.concat(parts, ignore_index=True), len(parts[0])
        target = both.pop(both.columns[-1])
        y = pd.factorize(target, sort=True)[0] if classify else target.to_numpy()
        x = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
        self.x, self.y, self.test_x, self.test_y = x[:count], y[:count], x[count:], y[count:]

    @classmethod
    def of(cls, data: Job) -> "Problem":
        return cls(Path(data["train"]), Path(data["test"]), not data["regression"])

    def error(self, predicted: Array) -> float:
        if not self.classify:
            return rmse(predicted.ravel(), self.test_y)
        misses = predicted - np.eye(predicted.shape[1])[self.test_y]
        return float(np.sqrt(np.mean(np.sum(misses**2, axis=1))))
