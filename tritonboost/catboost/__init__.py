"""`import tritonboost.catboost as cb` runs CatBoost's scripts. See `docs/from-catboost.md`."""

from typing import Any

from tritonboost.compat.catboost.analysing import EFstrType
from tritonboost.compat.catboost.cross_validation import cv
from tritonboost.compat.catboost.errors import CatBoostError, lacking_in_module
from tritonboost.compat.catboost.estimators import (
    CatBoost,
    CatBoostClassifier,
    CatBoostRanker,
    CatBoostRegressor,
    train,
)
from tritonboost.compat.catboost.pool import Pool

__all__ = [
    "CatBoost", "CatBoostClassifier", "CatBoostError", "CatBoostRanker", "CatBoostRegressor",
    "EFstrType", "Pool", "cv", "train",
]  # fmt: skip
_UNOFFERED = """FeaturesData MetricVisualizer sample_gaussian_process sum_models to_classifier
    to_ranker to_regressor datasets EShapCalcType EFeaturesSelectionAlgorithm"""


def __getattr__(name: str) -> Any:
    raise lacking_in_module("catboost", name, _UNOFFERED)
