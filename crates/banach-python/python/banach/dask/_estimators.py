"""The estimators, with fits on the workers and lazy predictions."""

from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import dask.array as da
import numpy as np
from dask import compute, delayed, is_dask_collection
from distributed import get_client
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _banach
from .. import _estimators as local
from .._base import BanachEstimator
from .._frames import Data, is_pandas
from .._options import Progress, threads
from .._rows import Array, Floats
from .._targets import merge_kinds, read_weights
from ._cluster import Cluster, Reader, kinds_in
from ._graph import Graph
from ._parts import aligned, check_shape, chunks_of, whole_rows

if TYPE_CHECKING:
    from typing_extensions import Self

#: A Dask array, series or frame for Dask input, and otherwise a NumPy array.
Prediction: TypeAlias = Any


def _header(X: Data) -> Data:
    """No rows of X's columns, under its kind of index."""
    check_shape(X)
    if isinstance(X, da.Array):
        return np.empty((0, X.shape[1]))
    from dask.dataframe.utils import make_meta

    return make_meta(X)


def _gathered(X: Data, y: Data, weights: Data) -> tuple[Data, Data]:
    """The targets and weights of rows that are in this process."""
    if not (is_dask_collection(y) or is_dask_collection(weights)):
        return y, weights
    [(_, y, weights)] = aligned([X], y, weights)
    return tuple(compute(y, weights, traverse=False))


def _together(*chunks: Data) -> tuple[Data, ...]:
    return chunks


def _predict_chunk(X: Data, estimator: Any, method: str, empty: Array) -> Any:
    return getattr(estimator, method)(X) if X.shape[0] else empty


def _predict_partition(X: Data, estimator: Any, method: str, empty: Array) -> Any:
    """The chunk's predictions, under its index if it has one."""
    result = _predict_chunk(X, estimator, method, empty)
    if not is_pandas(X):
        return result
    import pandas as pd

    kind = pd.Series if empty.ndim == 1 else pd.DataFrame
    # Dask cannot tell Parquet what a column of objects holds.
    return kind(result, X.index, dtype="string" if empty.dtype.kind in "OTU" else empty.dtype)


class _OnDask(BanachEstimator):
    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        groups: Data = None,
        X_val: Data = None,
        y_val: Data = None,
    ) -> "Self":
        """Fit the model to a Dask array or frame, whose rows stay on the workers.

        If X and y both have an index, it pairs their rows, and likewise for the weights.
        Any other X is fitted in this process. Only then can `groups`, `X_val` and `y_val` be given.
        """
        if not is_dask_collection(X):
            y, sample_weight = _gathered(X, y, sample_weight)
            return super().fit(X, y, sample_weight, groups=groups, X_val=X_val, y_val=y_val)
        if any(given is not None for given in (groups, X_val, y_val)):
            raise ValueError("a fit on Dask takes no groups, X_val or y_val")
        client, count = get_client(), threads(self.n_jobs)
        validate_data(copy(self), _header(X), y, skip_check_array=True)
        parts = aligned(chunks_of(X), y, sample_weight)
        # The rows are held until they are scaled, which takes the census of them all.
        parts = client.compute([delayed(_together)(*part) for part in parts])
        graph = Graph()
        found = graph.start(*(graph.add(kinds_in, part, self._read_targets) for part in parts))
        lengths, own_kinds = zip(*client.gather(found), strict=True)
        if not (rows := sum(lengths)):
            raise ValueError("there are no rows")
        kinds = merge_kinds(list(filter(None, own_kinds)))
        recipe = self._recipe(kinds)
        reader = Reader(recipe._replace(start=None), self._read_targets, kinds.form())
        graph = Graph()
        tallies = [graph.add(reader.tally, rows, *numbered) for numbered in enumerate(parts)]
        tallies = graph.few(_banach.merge_tallies, tallies)
        [total] = graph.start(graph.add(reader.census, tallies))
        census, messages = total.result()

        graph = Graph()
        chunks = graph.start(
            *(graph.add(reader.prepare, total, *numbered) for numbered in enumerate(parts))
        )
        del parts, graph
        cluster = Cluster(chunks, count, self.verbose)
        fitted = _banach.fit_chunks(recipe, census, cluster.ask, Progress(self.verbose))
        fitted["warnings"][:0] = messages
        return self._finish(fitted, _header(X), kinds.labels)

    def novelty(self, X: Data) -> Prediction:
        """The novelty of each row, lazily."""
        return self._lazily("novelty", X, None)

    def _on_workers(self) -> Any:
        """The local estimator, on one thread a task unless told otherwise."""
        check_is_fitted(self)
        return self.to_local().set_params(n_jobs=self.n_jobs or 1)

    def _lazily(self, method: str, X: Data, columns: int | None, dtype: Any = float) -> Prediction:
        """The local estimator's method on each chunk. Its results have `columns`, or are flat."""
        if not is_dask_collection(X):
            return getattr(self.to_local(), method)(X)
        options = self._options(method, X, columns, dtype)
        if not isinstance(X, da.Array):
            meta = _predict_partition(_header(X), **options)
            return X.map_partitions(partial(_predict_partition, **options), meta=meta)
        X = whole_rows(X)
        shape = {"drop_axis": 1} if columns is None else {"chunks": (X.chunks[0], (columns,))}
        return X.map_blocks(partial(_predict_chunk, **options), meta=options["empty"], **shape)

    def _options(self, method: str, X: Data, columns: int | None, dtype: Any) -> dict[str, Any]:
        """The arguments of the task that predicts a chunk of X."""
        self._check_columns(_header(X))
        empty = np.empty((0,) if columns is None else (0, columns), dtype)
        return {"estimator": self._on_workers(), "method": method, "empty": empty}

    def _prediction(self) -> tuple[int | None, Any]:
        """The columns of `predict`, if it has any, and their type."""
        raise NotImplementedError

    def _tally(self, tally: Any, X: Data, y: Data, weights: Data) -> list[Any]:
        """`tally(predictions, y, weights)` of each chunk that has any weight."""
        check_is_fitted(self)
        if y is None:
            raise ValueError("a score needs y")
        options = self._options("predict", X, *self._prediction())
        predict = delayed(partial(_predict_partition, **options))

        def of_chunk(predicted: Data, y: Data, weights: Data) -> Any:
            weights = read_weights(1.0 if weights is None else weights, y)
            if weights is None or not weights.any():
                return None
            predicted = np.asarray(predicted)
            return tally(predicted, np.asarray(y).reshape(predicted.shape), weights)

        # Pairing holds its chunks in memory, so it gets the predictions and not X.
        parts = aligned([predict(chunk) for chunk in chunks_of(X)], y, weights)
        tallies = compute(*(delayed(of_chunk)(*part) for part in parts))
        if not (tallies := [tally for tally in tallies if tally is not None]):
            raise ValueError("there are no rows to score")
        return tallies


def _hits(predicted: Array, y: Array, weights: Floats) -> tuple[float, float]:
    return float(weights @ (predicted == y)), weights.sum()


def _moments(predicted: Floats, y: Array, weights: Floats) -> Floats:
    """For each target: the weight, the mean, and the squares about the mean and the predictions."""
    y, predicted = y.reshape(len(y), -1), predicted.reshape(len(y), -1)
    mean = np.average(y, 0, weights)
    squares = weights @ (y - mean) ** 2, weights @ (y - predicted) ** 2
    return np.array([np.full_like(mean, weights.sum()), mean, *squares])


class BanachClassifier(_OnDask, local.BanachClassifier):
    """`banach.BanachClassifier` for Dask arrays and frames. `n_jobs` counts one task's threads."""

    def decision_function(self, X: Data) -> Prediction:
        """The scores, lazily."""
        check_is_fitted(self)
        classes = len(self.classes_)
        return self._lazily("decision_function", X, classes if classes > 2 else None)

    def predict(self, X: Data) -> Prediction:
        """The label of each row, lazily."""
        check_is_fitted(self)
        return self._lazily("predict", X, *self._prediction())

    def predict_proba(self, X: Data) -> Prediction:
        """The probabilities, lazily."""
        check_is_fitted(self)
        return self._lazily("predict_proba", X, len(self.classes_))

    def predict_log_proba(self, X: Data) -> Prediction:
        """The logarithms of the probabilities, lazily."""
        check_is_fitted(self)
        return self._lazily("predict_log_proba", X, len(self.classes_))

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The accuracy, from counts that the workers make."""
        if not is_dask_collection(X):
            return float(super().score(X, *_gathered(X, y, sample_weight)))
        hits, total = np.sum(self._tally(_hits, X, y, sample_weight), axis=0)
        return float(hits / total)

    def to_local(self) -> local.BanachClassifier:
        """The same model as an estimator whose pickle needs no Dask."""
        estimator = local.BanachClassifier()
        estimator.__dict__.update(vars(self))
        return estimator

    def _prediction(self) -> tuple[int | None, Any]:
        return None, self.classes_.dtype


class BanachRegressor(_OnDask, local.BanachRegressor):
    """`banach.BanachRegressor` for Dask arrays and frames. `n_jobs` counts one task's threads."""

    def predict(self, X: Data) -> Prediction:
        """The value for each row, lazily."""
        check_is_fitted(self)
        return self._lazily("predict", X, *self._prediction())

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """R², averaged over the targets, from sums that the workers make."""
        if not is_dask_collection(X):
            return float(super().score(X, *_gathered(X, y, sample_weight)))
        weights, means, squares, errors = np.stack(self._tally(_moments, X, y, sample_weight), 1)
        spread = (squares + weights * (means - np.average(means, 0, weights)) ** 2).sum(0)
        errors = errors.sum(0)
        # As in scikit-learn, a constant target scores 1 if it is met, and otherwise 0.
        shares = np.divide(errors, spread, out=(errors > 0).astype(float), where=spread > 0)
        return float(1.0 - shares.mean())

    def to_local(self) -> local.BanachRegressor:
        """The same model as an estimator whose pickle needs no Dask."""
        estimator = local.BanachRegressor()
        estimator.__dict__.update(vars(self))
        return estimator

    def _prediction(self) -> tuple[int | None, Any]:
        return self._outputs if self._has_columns else None, float
