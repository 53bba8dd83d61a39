"""The two estimators for Dask arrays and frames, on the current `distributed.Client`."""

from ._estimators import BanachClassifier, BanachRegressor

__all__ = ["BanachClassifier", "BanachRegressor"]
