"""The names of `xgboost.core`."""

from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.conventions import XGBoostError
from tritonboost.compat.xgboost.dmatrix import DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from tritonboost.compat.xgboost.iterating import DataIter

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBoostError",
]
