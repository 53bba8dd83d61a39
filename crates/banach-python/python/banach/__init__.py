"""Sparse kernel models for scikit-learn: an SVM's accuracy from tens of terms.

`BanachClassifier` and `BanachRegressor` stand in for `SVC` and `SVR`, and `compress` shrinks one of
those that is already fitted. `banach.dask` has the same estimators for rows on a cluster.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._banach import VERSION

if TYPE_CHECKING:
    from ._compress import Fidelity, compress
    from ._estimators import BanachClassifier, BanachRegressor, load

__version__: str = VERSION
__all__ = ["BanachClassifier", "BanachRegressor", "Fidelity", "compress", "load"]

if not TYPE_CHECKING:
    # The command starts through this package, and must not wait a second for scikit-learn.
    def __getattr__(name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = "._compress" if name in ("Fidelity", "compress") else "._estimators"
        return getattr(import_module(module, __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
