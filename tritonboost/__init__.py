"""Gradient-boosted trees on the GPU, with every hot loop a Triton kernel."""

from tritonboost import callback, plot
from tritonboost.dataset import Dataset
from tritonboost.distributed.striping import stripe
from tritonboost.estimators import TritonBoostClassifier, TritonBoostRegressor
from tritonboost.model.model import Model, load
from tritonboost.ranker import TritonBoostRanker

__version__ = "0.1.0"
__all__ = [
    "Dataset",
    "Model",
    "TritonBoostClassifier",
    "TritonBoostRanker",
    "TritonBoostRegressor",
    "callback",
    "load",
    "plot",
    "stripe",
]
