"""The names of `xgboost.core`."""

from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.conventions import XGBoostError
from tritonboost.compat.xgboost.dmatrix import DMatrix, QuantileDMatrix

__all__ = ["Booster", "DMatrix", "QuantileDMatrix", "XGBoostError"]
