"""The names of `xgboost.sklearn`."""

from tritonboost.compat.xgboost.base_estimator import XGBModel
from tritonboost.compat.xgboost.estimators import (
    XGBClassifier,
    XGBRegressor,
    XGBRFClassifier,
    XGBRFRegressor,
)
from tritonboost.compat.xgboost.ranker import XGBRanker

__all__ = [
    "XGBClassifier", "XGBModel", "XGBRFClassifier", "XGBRFRegressor", "XGBRanker", "XGBRegressor",
]  # fmt: skip
