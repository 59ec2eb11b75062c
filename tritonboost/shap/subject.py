"""The `Model` behind whatever an explainer is given."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from tritonboost.backends.choice import prediction_device
from tritonboost.base_estimator import _Estimator
from tritonboost.compat.catboost.fitted import FittedModel
from tritonboost.compat.catboost.pool import Pool
from tritonboost.compat.xgboost.base_estimator import XGBModel
from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.dmatrix import BorrowedMatrix, DMatrix
from tritonboost.data.sets import StoredSet
from tritonboost.model.model import Model


class Subject(NamedTuple):
    """A model to explain, and how its owner would hand it an X."""

    model: Model
    read_table: Callable[[Any], Any]
    options: dict[str, Any]  # of `Model.shap_values`


def find_subject(given: Any) -> Subject | None:
    """None if `given` is no model of ours."""
    if isinstance(given, FittedModel):
        return Subject(given.model_, lambda X: X.data if isinstance(X, Pool) else X, {})
    if isinstance(given, Model):
        return Subject(given, _read_table, {})
    if isinstance(given, _Estimator):
        options = {"device": prediction_device(given.device or "auto"), "n_jobs": given.n_jobs}
        return Subject(given._fitted_model(), _read_table, options)
    if isinstance(given, Booster):
        return _of_booster(given, (0, 0), partial(BorrowedMatrix, enable_categorical=True))
    if isinstance(given, XGBModel):
        return _of_booster(given.get_booster(), given._default_rounds(), given._read_set)
    return None


def _of_booster(
    booster: Booster, rounds: tuple[int, int], read_set: Callable[[Any], DMatrix]
) -> Subject:
    def read_table(X: Any) -> Any:
        data = X if isinstance(X, DMatrix) else read_set(X)
        booster._check_features(data, by_name=data.feature_names is not None)
        return data._X

    return Subject(booster._name_model(rounds=rounds), read_table, booster._choose_device())


def _read_table(X: Any) -> Any:
    return X.raw.take(X.raw.X) if isinstance(X, StoredSet) else X
