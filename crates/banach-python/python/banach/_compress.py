"""A small model that imitates a large one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ._estimators import BanachClassifier, BanachRegressor
from ._rows import Data


@dataclass(frozen=True)
class Fidelity:
    """How closely a compressed model follows the original.

    Attributes
    ----------
    measure : {"agreement", "rmse"}
        The share of rows with the same label, or the root mean square difference of the values.
    fitted : float
        That measure on the rows X, which the model was fitted to.
    held_out : float or None
        That measure on rows of X that were held out during the search, if any were. It is the
        better guide to new rows.
    """

    measure: str
    fitted: float
    held_out: float | None


def compress(
    estimator: Any, X: Data, terms: int | None = None, **parameters: Any
) -> BanachClassifier | BanachRegressor:
    """Fit a model of at most `terms` terms that imitates a fitted estimator on the rows X.

    Parameters
    ----------
    estimator : fitted SVC, SVR, KernelRidge, or any classifier or regressor
        The original, which may be a pipeline. It is only asked to predict.
    X : array, sparse matrix or DataFrame
        Rows like those that the model will meet. They need no labels, and more are better.
    terms : int, optional
        The most terms. Left out, the model is the smallest that imitates as well as any.
    **parameters
        Other parameters of `BanachClassifier` or `BanachRegressor`.

    Returns
    -------
    BanachClassifier or BanachRegressor
        The fitted model, whose `fidelity_` says how closely it follows the original.
    """
    taught = np.asarray(estimator.predict(X))
    model: BanachClassifier | BanachRegressor
    if is_classifier(estimator):
        model = BanachClassifier(terms=terms, **parameters).fit(X, taught)
        names, fitted = ("agreement", "accuracy"), np.mean(model.predict(X) == taught)
    else:
        model = BanachRegressor(terms=terms, **parameters).fit(X, taught)
        names, fitted = ("rmse", "rmse"), np.sqrt(np.mean((model.predict(X) - taught) ** 2))
    held_out = model.report_["held_out"]
    model.fidelity_ = Fidelity(names[0], float(fitted), held_out and held_out[names[1]])
    return model
