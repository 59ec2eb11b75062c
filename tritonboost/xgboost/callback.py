"""The names of `xgboost.callback`."""

from tritonboost.callback import TrainingCallback
from tritonboost.compat.xgboost.callback import (
    EarlyStopping,
    EvaluationMonitor,
    LearningRateScheduler,
    TrainingCheckPoint,
)

__all__ = [
    "EarlyStopping", "EvaluationMonitor", "LearningRateScheduler", "TrainingCallback",
    "TrainingCheckPoint",
]  # fmt: skip
