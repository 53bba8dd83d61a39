"""A small model that imitates a large one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted, validate_data

from ._estimators import BanachClassifier, BanachRegressor
from ._rows import Array, Data

#: The normal distribution function at x is within 0.01 of the logistic function at this times x.
_LOGISTIC_AS_NORMAL = 1.702


@dataclass(frozen=True)
class Fidelity:
    """How closely a compressed model follows the original.

    A measure that does not apply, or for which no rows were held out, is None.

    Attributes
    ----------
    agreement : float or None
        The share of the rows X that get the original's label.
    rmse : float or None
        The root mean square difference from the original's values or decision function, on X.
    held_out_agreement, held_out_rmse : float or None
        The same on rows that the search held out, which is the better guide to new rows.
    """

    agreement: float | None = None
    rmse: float | None = None
    held_out_agreement: float | None = None
    held_out_rmse: float | None = None


def compress(
    estimator: Any, X: Data, terms: int | None = None, **parameters: Any
) -> BanachClassifier | BanachRegressor:
    """Fit a model of at most `terms` terms that imitates a fitted estimator on the rows X.

    A classifier of two classes is imitated through its decision function, which says more than its
    labels do. `predict_proba` is then the chance that the original gives each label.

    Parameters
    ----------
    estimator : fitted SVC, SVR, KernelRidge, or any classifier or regressor
        The original, which may be a pipeline. It is only asked to predict.
    X : array, sparse matrix or DataFrame
        Rows like those that the model will meet. They need no labels, and more are better.
    terms : int, optional
        The most terms. Left out, the model is the smallest that imitates as well as any.
    **parameters
        Other parameters of `BanachRegressor`, or of `BanachClassifier` where labels are imitated.

    Returns
    -------
    BanachClassifier or BanachRegressor
        The fitted model, whose `fidelity_` says how closely it follows the original.
    """
    check_is_fitted(estimator)
    parameters["terms"] = terms
    if not is_classifier(estimator):
        return _of_values(X, estimator.predict(X), parameters)
    if len(estimator.classes_) == 2 and hasattr(estimator, "decision_function"):
        return _of_scores(X, estimator.decision_function(X), estimator.classes_, parameters)
    labels = estimator.predict(X)
    model = BanachClassifier(**parameters).fit(X, labels)
    model.fidelity_ = Fidelity(
        agreement=float(np.mean(model.predict(X) == labels)),
        held_out_agreement=(model.report_["held_out"] or {}).get("accuracy"),
    )
    return model


def _of_values(X: Data, values: Array, parameters: dict[str, Any]) -> BanachRegressor:
    model = BanachRegressor(**parameters).fit(X, values)
    model.fidelity_ = Fidelity(
        rmse=float(np.sqrt(np.mean((model.predict(X) - values) ** 2))),
        held_out_rmse=(model.report_["held_out"] or {}).get("rmse"),
    )
    return model


def _of_scores(
    X: Data, scores: Array, classes: Array, parameters: dict[str, Any]
) -> BanachClassifier:
    regressor = _of_values(X, scores, parameters)
    fidelity = regressor.fidelity_
    sharpness = _LOGISTIC_AS_NORMAL / max(fidelity.held_out_rmse or fidelity.rmse, 1e-12)
    thresholded = regressor._model.thresholded(str(classes[0]), str(classes[1]), sharpness)
    model = BanachClassifier(**parameters)
    model._adopt(thresholded, np.asarray(classes), 1)
    validate_data(model, X, skip_check_array=True)
    model.n_iter_ = regressor.n_iter_
    agreement = np.mean((model.decision_function(X) > 0) == (scores > 0))
    model.fidelity_ = replace(fidelity, agreement=float(agreement))
    return model
