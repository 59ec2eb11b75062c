"""CatBoost's `utils`."""

from typing import Any

from tritonboost.compat.catboost.errors import lacking_in_module
from tritonboost.compat.catboost.scoring import eval_metric
from tritonboost.compat.catboost.utilities import (
    get_confusion_matrix,
    get_gpu_device_count,
    get_roc_curve,
)

__all__ = ["eval_metric", "get_confusion_matrix", "get_gpu_device_count", "get_roc_curve"]
_UNOFFERED = "create_cd read_cd quantize get_fpr_curve get_fnr_curve select_threshold"


def __getattr__(name: str) -> Any:
    raise lacking_in_module("catboost.utils", name, _UNOFFERED)
