"""`import tritonboost.xgboost as xgb` runs a script that was written for XGBoost 3.2.

`docs/from-xgboost.md` says what carries over and what differs.
"""

from typing import Any

from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.conventions import config_context, get_config, lacking, set_config
from tritonboost.compat.xgboost.dmatrix import DMatrix, ExtMemQuantileDMatrix, QuantileDMatrix
from tritonboost.compat.xgboost.folds import cv
from tritonboost.compat.xgboost.iterating import DataIter
from tritonboost.compat.xgboost.plotting import plot_importance, plot_tree, to_graphviz
from tritonboost.compat.xgboost.training import train
from tritonboost.xgboost import callback, core, sklearn
from tritonboost.xgboost.sklearn import (
    XGBClassifier,
    XGBModel,
    XGBRanker,
    XGBRegressor,
    XGBRFClassifier,
    XGBRFRegressor,
)

__version__ = "3.2.0"  # of the interface that this follows, for scripts that check it
__all__ = [
    "Booster", "DMatrix", "DataIter", "ExtMemQuantileDMatrix", "QuantileDMatrix", "XGBClassifier",
    "XGBModel", "XGBRFClassifier", "XGBRFRegressor", "XGBRanker", "XGBRegressor", "callback",
    "config_context", "core", "cv", "get_config", "plot_importance", "plot_tree", "set_config",
    "sklearn", "to_graphviz", "train",
]  # fmt: skip

_UNOFFERED = {"build_info": ""} | dict.fromkeys(
    ["dask", "spark", "collective", "RabitTracker"], "See docs/several-gpus.md."
)


def __getattr__(name: str) -> Any:
    raise lacking("xgboost", name, _UNOFFERED)
