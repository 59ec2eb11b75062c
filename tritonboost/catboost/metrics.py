"""CatBoost's `metrics`: `metrics.NDCG(top=5)` is the string "NDCG:top=5", and so on."""

from collections.abc import Callable
from functools import partial

from tritonboost.compat.catboost.formulas import FORMULAS
from tritonboost.compat.catboost.losses import Description
from tritonboost.compat.refusals import not_offered


def _describe(name: str, **options: object) -> str:
    return str(Description(name, {key: str(value) for key, value in options.items()}))


def __getattr__(name: str) -> Callable[..., str]:
    if name not in (*FORMULAS, "YetiRank", "LambdaMart"):
        raise AttributeError(str(not_offered(f"the metric {name!r}")))
    return partial(_describe, name)
