"""The classifier and the regressor."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from inspect import cleandoc
from os import PathLike
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from ._banach import Model
from ._base import BanachEstimator
from ._rows import Array, Data, Floats, read_classes, read_values

_SHARED = cleandoc(BanachEstimator.__doc__ or "")
_CLASS_WEIGHT = """class_weight : dict or "balanced", optional
    A factor on the loss of each label's rows. "balanced" gives every class the same total weight.

Attributes
----------
classes_ : ndarray
    The labels, in sorted order.
"""


@dataclass(kw_only=True, repr=False, eq=False)
class BanachClassifier(ClassifierMixin, BanachEstimator):  # type: ignore[misc]
    """A classifier that is a short sum of kernels. A parameter that is left out is chosen."""

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    _task: ClassVar[str] = "classify"
    _read_targets = staticmethod(read_classes)

    def decision_function(self, X: Data) -> Floats:
        """The scores: one a class, or for two classes one in all, positive for `classes_[1]`."""
        scores = self._in_order(self._predict("scores", X))
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Data) -> Array:
        """The label of each row."""
        positions = self._predict("classes", X)
        return np.asarray(self.classes_[np.argsort(self._order)[positions]])

    def predict_proba(self, X: Data) -> Floats:
        """Calibrated probabilities, in the order of `classes_`. The predicted class leads."""
        return self._predict("probabilities", X)[:, self._order]

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _adopt(self, model: Model, labels: Array, y_ndim: int) -> None:
        # The model sorts numerals as numbers, even where NumPy sorts them as text. It has no class
        # for a label whose rows were all left out.
        spellings = json.loads(model.describe())["report"]["classes"]
        positions = {spelling: at for at, spelling in enumerate(spellings)}
        known = [label for label in labels if str(label) in positions]
        super()._adopt(model, labels, y_ndim)
        self.classes_: Array = np.array(known, labels.dtype)
        self._order = np.array([positions[str(label)] for label in known])
        self.coef_ = self._in_order(self.coef_.T).T
        self.intercept_ = self._in_order(self.intercept_)

    def _in_order(self, outputs: Floats) -> Floats:
        """The model's outputs, along the last axis, for the order of `classes_`."""
        if len(self._order) > 2:
            return outputs[..., self._order]
        return outputs if self._order[1] else -outputs


@dataclass(kw_only=True, repr=False, eq=False)
class BanachRegressor(RegressorMixin, BanachEstimator):  # type: ignore[misc]
    """A regressor that is a short sum of kernels. A parameter that is left out is chosen."""

    _task: ClassVar[str] = "regress"
    _read_targets = staticmethod(read_values)

    def predict(self, X: Data) -> Floats:
        """The value for each row, with a column for each target if y had columns."""
        scores = self._predict("scores", X)
        return scores[:, 0] if self._y_ndim == 1 else scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _adopt(self, model: Model, labels: Array, y_ndim: int) -> None:
        super()._adopt(model, labels, y_ndim)
        self._y_ndim = y_ndim


BanachRegressor.__doc__ = f"{BanachRegressor.__doc__}\n\n{_SHARED}"
BanachClassifier.__doc__ = f"{BanachClassifier.__doc__}\n\n" + _SHARED.replace(
    "\nAttributes\n----------\n", _CLASS_WEIGHT
)


def load(path: str | PathLike[str]) -> BanachClassifier | BanachRegressor:
    """Read a model file, from `save` or from the `banach` command, as a fitted estimator.

    The file holds the model and not the parameters of its fit, which are left at their defaults.
    Labels come back as numbers or booleans if all spell them, and otherwise as text.
    """
    model = Model.load(path)
    about = json.loads(model.describe())
    spellings = about["report"]["classes"]
    estimator = BanachClassifier() if spellings else BanachRegressor()
    estimator._adopt(model, np.array(spellings or []), min(len(about["bias"]), 2))
    if spellings:
        estimator.classes_ = _labels(spellings)
    estimator.n_features_in_ = about["inputs"]
    if about["names"]:
        estimator.feature_names_in_ = np.array(about["names"], object)
    return estimator


def _labels(spellings: list[str]) -> Array:
    if spellings == ["False", "True"]:
        return np.array([False, True])
    for kind in (int, float):
        with suppress(ValueError, OverflowError):
            numbers = np.array([kind(spelling) for spelling in spellings], kind)
            # Python reads more than the model does as numbers: `inf` and `1_000`.
            if np.isfinite(numbers).all() and "_" not in "".join(spellings):
                return numbers
    return np.array(spellings)
