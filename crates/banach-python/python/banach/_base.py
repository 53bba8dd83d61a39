"""What the classifier and the regressor share: parameters, fitting, attributes and files."""

import json
import sys
from collections.abc import Sequence
from copy import copy
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _banach
from ._features import Features
from ._frames import Data
from ._options import Progress, Recipe, class_weights, settled, threads, warn
from ._parameters import with_parameters
from ._rows import Array, Floats, read_inputs
from ._targets import Kinds, Labelled, Targets, read_groups, read_weights

if TYPE_CHECKING:
    from typing_extensions import Self

# The parts of the papers' formula, which would mislead in a model of any other shape.
_OF_PLAIN_MODELS = (
    "centres_",
    "coef_",
    "dual_coef_",
    "feature_scales_",
    "intercept_",
    "kernels_",
    "scale_",
    "shift_",
)


@with_parameters
class BanachEstimator(BaseEstimator):  # type: ignore[misc]
    """
    Parameters
    ----------
    terms : int, optional
        The best model of at most this many terms. Left out with `lam`, the model is the smallest
        that validation cannot tell from the best.
    max_bytes : int or str, optional
        The most that the model file may take, such as 4096 or "32K".
    flash : int or str, optional
        The most flash that the model may take in integer C, such as "4K". It then predicts in
        integers too.
    max_inputs : int, optional
        The most columns that the model may read.
    shape : {"auto", "plain"}, default="auto"
        "auto" learns encoders, an additive part and the terms' shape. "plain" is the papers' sum of
        kernels, which `lam`, `kernel`, `width`, `gamma`, `centres`, `grid`, `penalty`, `solver`
        and `scale` ask for too.
    lam : float, optional
        The weight of the penalty, against the loss summed over the rows. 0 asks for zero loss.
    kernel : str or list of str, optional
        "gaussian" (or "rbf"), "exp-power", "matern", "polynomial" (or "poly"), "linear", or
        "spline" for a curve of each column. Left out, the terms are Gaussian.
    width, gamma : float or list of float, optional
        The kernel's width in scaled units, or gamma = 1 / (2 width²). Several give a multi-kernel
        model. Left out, widths are learned.
    alpha, nu, degree, offset : float, optional
        The exponent of "exp-power" (1.99), the order of "matern" (2.5), and the degree (3) and
        constant (1) of "polynomial".
    loss : str, optional
        "square", "squared-hinge", "hinge", "logistic" or "epsilon-insensitive". It is "square"
        where `lam` is given.
    epsilon : float, optional
        The error that "epsilon-insensitive" ignores (0.1).
    penalty : {"l1", "l2", "rkhs"}, default="l1"
        The penalty on the weights. Only "l1" keeps few terms.
    fit_intercept : bool, default=True
        Whether the function has a constant term.
    centres : {"data", "grid", "free"}, optional
        Where the centres may lie: free, unless `lam` is given without a budget.
    grid : int, optional
        The points a side of the grid, over the rows' bounding box.
    scale : {"auto", "standard", "none"}, default="auto"
        The scaling of the inputs. "auto" is "none" if all lie in [-1, 1], and otherwise "standard".
    missing : {"error", "drop", "mean", "learn"}, optional
        Refuse a missing cell, drop its row, fill in the mean or the commonest category, or learn
        what it says. A plain model refuses by default, and any other learns.
    split : {"random", "blocks", "time"}, optional
        How rows are held out for validation. Left out, it follows from the rows.
    time : str or int, optional
        The column, by name or position, by which later rows are held out.
    keep : str, int or list of them, optional
        Columns that stay as they are, though they look like ids, like numbers held as text, or like
        spellings of one category.
    solver : {"auto", "fppa", "fista"}, default="auto"
        The exact solver, or one of the papers' algorithms.
    max_iter : int, optional
        The most rounds of the solver.
    tol : float, default=1e-6
        The relative duality gap to reach.
    time_limit : float, optional
        The seconds after which the fit keeps the best model so far.
    memory : int or str, optional
        The most for caches and working matrices, such as "500M" or "4G" (1700M).
    warm_start : bool, default=False
        Whether a fit starts from the last one's terms.
    random_state : int, RandomState or None, default=0
        The seed of every random choice. None draws one from NumPy's global generator.
    n_jobs : int, optional
        The threads, by default one a core. -2 leaves a core free. The model is the same on any.
    verbose : bool, default=False
        Whether to show progress and a summary on standard error.

    Attributes
    ----------
    n_terms_ : int
        The number of terms. Only a plain model has the attributes from here to `feature_scales_`.
    centres_ : ndarray or sparse array of shape (n_terms_, features)
        The centres, in the units of (x - `shift_`) / `scale_`, with a feature for each category.
    dual_coef_ : ndarray of shape (outputs, n_terms_)
        The terms' weights. Two classes have one output.
    coef_ : ndarray of shape (outputs, n_features_in_)
        Only for the linear kernel: the scores are X @ `coef_`.T + `intercept_`.
    intercept_ : ndarray of shape (outputs,)
        The constant terms.
    kernels_ : list of dict
        Each term's "kernel", with its "width", "gamma" and other parameters.
    shift_, scale_ : ndarray of shape (features,)
        The scaling of the inputs. A linear model has its shift in `intercept_`.
    feature_scales_ : ndarray of shape (features,)
        Learned factors on each scaled feature, of rows and centres alike.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the variance of the contributions that `explain` gives.
    gap_ : float
        The relative duality gap, over the models that `report_["certified_over"]` names.
    report_ : dict
        The "status", "objective", "lambda", "held_out" and so on of `banach fit --json`.
    n_iter_ : int
        The rounds of the solvers, over all stages. A loaded model has no count.
    n_features_in_ : int
        The number of input columns.
    feature_names_in_ : ndarray of str
        Their names, if X had names.
    fidelity_ : Fidelity
        How closely a model from `compress` follows the original.
    """

    terms: int | None = None
    max_bytes: int | str | None = None
    flash: int | str | None = None
    max_inputs: int | None = None
    shape: Literal["auto", "plain"] = "auto"
    lam: float | None = None
    kernel: str | Sequence[str] | None = None
    width: float | Sequence[float] | None = None
    gamma: float | Sequence[float] | None = None
    alpha: float | None = None
    nu: float | None = None
    degree: int | None = None
    offset: float | None = None
    loss: str | None = None
    epsilon: float | None = None
    penalty: Literal["l1", "l2", "rkhs"] = "l1"
    fit_intercept: bool = True
    centres: Literal["data", "grid", "free"] | None = None
    grid: int | None = None
    scale: Literal["auto", "standard", "none"] = "auto"
    missing: Literal["error", "drop", "mean", "learn"] | None = None
    split: Literal["random", "blocks", "time"] | None = None
    time: str | int | None = None
    keep: str | int | Sequence[str | int] | None = None
    solver: Literal["auto", "fppa", "fista"] = "auto"
    max_iter: int | None = None
    tol: float = 1e-6
    time_limit: float | None = None
    memory: int | str | None = None
    warm_start: bool = False
    random_state: int | np.random.RandomState | None = 0
    n_jobs: int | None = None
    verbose: bool | int = False

    _task: ClassVar[str]
    # With metadata routing, `groups` are for the splitter unless `set_fit_request` asks for them.
    __metadata_request__fit = {"groups": False}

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
        """Fit the model, choosing whatever the parameters leave out.

        After Ctrl-C, the estimator holds the best model so far, if there is one.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (rows, columns)
            A frame may have columns of text, categories, booleans and dates.
        y : array of shape (rows,), or (rows, targets) for regression
            The targets.
        sample_weight : array of shape (rows,), optional
            A factor on each row's loss. 0 leaves the row out.
        groups : array of shape (rows,), optional
            Rows of one group stay on one side of every validation split.
        X_val, y_val : optional
            Rows to choose settings and calibrate on, in place of held-out ones.
        """
        inputs = read_inputs(X)
        # A fit that fails must leave the estimator as it was.
        trial = copy(self)
        validate_data(trial, X, y, skip_check_array=True)
        weights = read_weights(sample_weight, y)
        targets, kinds = self._read_targets(y, weights)
        rows = Labelled(inputs, targets, weights, read_groups(groups), kinds.form())
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val come together")
        validation = None
        if X_val is not None:
            held_out = read_inputs(X_val, "X_val")
            validate_data(trial, X_val, reset=False, skip_check_array=True)
            validation = Labelled(held_out, self._read_targets(y_val).columns)
        recipe, progress = self._recipe(kinds), Progress(self.verbose)
        fitted = _banach.fit(recipe, rows, validation, threads(self.n_jobs), progress)
        return self._finish(fitted, X, kinds.labels)

    @property
    def coef_(self) -> Floats:
        """The weight of each column of X, in its own units, for the linear kernel."""
        check_is_fitted(self)
        if not self._plain or not self._linear:
            raise AttributeError(
                "coef_ is only available with the linear kernel; dual_coef_ has the terms' weights"
            )
        if self.n_features_in_ != self._features.inputs:
            raise AttributeError("coef_ has one weight a column, so drop the row ids from X first")
        return self._features.by_column(self._slopes())

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in _OF_PLAIN_MODELS and not self.__dict__.get("_plain", True):
                raise AttributeError(
                    f'only a plain model has {name}; fit with shape="plain", '
                    'or read the stages of this one from export("model.json")'
                )
            return object.__getattribute__(self, name)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the variance of the contributions, over the training rows."""
        check_is_fitted(self)
        if self._importance is None:
            raise AttributeError("this model has no feature_importances_; fit it again")
        shares = np.zeros(self._features.inputs)
        for at, share in self._importance:
            shares[at] = share
        return self._by_column(shares / (shares.sum() or 1.0))

    def novelty(self, X: Data) -> Floats:
        """For each row, the share of held-out rows that were more familiar.

        A twentieth of ordinary rows are above 0.95.
        """
        return self._predict("novelty", X)

    def report(self, path: str | PathLike[str], X: Data = None, y: Data = None) -> None:
        """Write one HTML page about the model, with its errors on X and y if they are given."""
        check_is_fitted(self)
        if (X is None) != (y is None):
            raise ValueError("X and y come together")
        rows = None
        if X is not None:
            rows = Labelled(read_inputs(X), self._read_targets(y).columns)
            self._check_columns(X)
        warn(self._model.report(path, rows, threads(self.n_jobs)))

    def _repr_html_inner(self) -> str:
        """In a notebook, a fitted estimator shows its report's first screen above its diagram."""
        summary = self._model.summary() if hasattr(self, "_model") else ""
        return f"{summary}{estimator_html_repr(self)}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] = self._repr_html_inner()
        return bundle

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file that `banach.load` and the `banach` command read."""
        check_is_fitted(self)
        self._model.save(path)

    def export(
        self,
        path: str | PathLike[str],
        format: str | None = None,
        *,
        precision: Literal["float", "double", "integer"] | None = None,
        prefix: str = "banach",
        self_test: bool = False,
    ) -> list[Path]:
        """Write the model, preprocessing included, for other programs, and return the files.

        Parameters
        ----------
        path : str or path
            The file to write. "libsvm" adds `path.range` if the inputs are scaled.
        format : {"json", "c", "rust", "onnx", "libsvm"}, optional
            By default the suffix of `path`, where ".h" is C and ".rs" is Rust.
        precision : {"float", "double", "integer"}, optional
            The type that C and ONNX compute in. By default float, wherever it is accurate enough;
            but C of a model fitted with `flash` is in integers.
        prefix : str, default="banach"
            The prefix of the names in C code.
        self_test : bool, default=False
            Whether C or Rust gets a function that checks some rows against their known scores.
        """
        check_is_fitted(self)
        if precision not in (None, "float", "double", "integer"):
            raise ValueError(f"precision is 'float', 'double' or 'integer', not {precision!r}")
        suffix = Path(path).suffix[1:]
        format = format or {"h": "c", "rs": "rust"}.get(suffix, suffix)
        files, messages = self._model.export(path, format, precision, prefix, self_test)
        warn(messages)
        return files

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        learns = self.missing is None and (not self._asks_for_plain() or self.kernel == "spline")
        tags.input_tags.allow_nan = learns or self.missing in ("mean", "learn")
        return tags

    def _asks_for_plain(self) -> bool:
        stated = (self.lam, self.kernel, self.width, self.gamma, self.centres, self.grid)
        chosen = (self.shape, self.penalty, self.solver, self.scale, self.fit_intercept)
        defaults = ("auto", "l1", "auto", "auto", True)
        return any(own is not None for own in stated) or chosen != defaults

    @staticmethod
    def _read_targets(y: Data, weights: Floats | None = None) -> Targets:
        raise NotImplementedError

    def _recipe(self, kinds: Kinds) -> Recipe:
        parameters = self.get_params(deep=False)
        return Recipe(
            {**settled(parameters), "task": self._task},
            class_weights(parameters.get("class_weight"), kinds),
            getattr(self, "_model", None) if self.warm_start else None,
        )

    def _finish(self, fitted: "_banach.Fitted", X: Data, labels: Array) -> "Self":
        """Takes on a fit of X's columns, and tells the user how it went."""
        self._adopt(fitted["model"], labels)
        validate_data(self, X, skip_check_array=True)
        self.n_iter_ = fitted["rounds"]
        self.__dict__.pop("fidelity_", None)
        if fitted["interruption"] is not None:
            raise fitted["interruption"]
        if self.verbose:
            print(self._model.overview(), end="", file=sys.stderr)
        warn(fitted["warnings"], depth=2)
        warn(filter(None, [fitted["shortfall"]]), ConvergenceWarning, depth=2)
        return self

    def _adopt(self, model: _banach.Model, labels: Array | None = None) -> dict[str, Any]:
        """Sets the attributes of a model, and returns its description.

        The labels are the training targets' own, if they are at hand.
        """
        about: dict[str, Any] = json.loads(model.describe())
        self._model = model
        self._features = Features(
            about["inputs"], about["names"], about["categories"], about["left_out"]
        )
        self.report_: dict[str, Any] = about["report"]
        self.n_terms_: int = self.report_["terms"]
        self.gap_: float = self.report_["gap"]
        self._importance: list[tuple[int, float]] | None = about["importance"]
        self._skipped: list[int] = about["skipped"]
        self._outputs: int = about["outputs"]
        self._plain: bool = about["plain"]
        for name in _OF_PLAIN_MODELS:
            self.__dict__.pop(name, None)
        if self._plain:
            self._adopt_formula(model, about)
        return about

    def _adopt_formula(self, model: _banach.Model, about: dict[str, Any]) -> None:
        self.kernels_: list[dict[str, Any]] = about["kernels"]
        self.dual_coef_: Floats = model.weights()
        self.intercept_: Floats = np.array(about["bias"])
        features = self.report_["features"]
        self.shift_: Floats = np.array(about["shift"] or np.zeros(features))
        self.scale_: Floats = np.array(about["scale"] or np.ones(features))
        self.feature_scales_: Floats = np.array(about["feature_scales"] or np.ones(features))
        parts, shape = model.centres(), (self.n_terms_, features)
        self.centres_ = csr_array(parts, shape) if about["sparse"] else parts[0].reshape(shape)
        named = {kernel["kernel"] for kernel in self.kernels_} or set(np.ravel([self.kernel]))
        self._linear = named == {"linear"} or self.report_["certified_over"] == "features"
        if self._linear:
            # As in scikit-learn, the intercept goes with the columns in their own units.
            origin = self._features.origin()
            self.intercept_ = self.intercept_ + self._slopes() @ (origin - self.shift_)
            self.shift_ = origin

    def _slopes(self) -> Floats:
        """A linear model's weight on each unscaled feature."""
        return np.asarray(self.dual_coef_ @ self.centres_ * self.feature_scales_**2 / self.scale_)

    def _by_column(self, values: Floats, first: int = 0) -> Floats:
        """The inputs' values from `first` on, with a 0 for each column that the fit left out."""
        if self.n_features_in_ == self._features.inputs:
            return values
        places = [first + at - before for before, at in enumerate(sorted(self._skipped))]
        return np.insert(values, places, 0.0, axis=-1)

    def _check_columns(self, X: Data) -> None:
        # A file does not say which columns the fit left out, or whether their names were numbers.
        if hasattr(self, "n_iter_") or not self._features.are_among(X):
            validate_data(self, X, reset=False, skip_check_array=True)

    def _predict(self, what: str, X: Data, *options: Any) -> Array:
        """The result of the model's method of this name."""
        check_is_fitted(self)
        inputs = read_inputs(X)
        self._check_columns(X)
        result, messages = getattr(self._model, what)(inputs, threads(self.n_jobs), *options)
        warn(messages, depth=2)
        return np.asarray(result)
