"""The model that a fit adds its rounds to: a bare intercept, or the user's `init_model`."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from tritonboost.data.raw import RawSet
from tritonboost.data.sets import RowSet
from tritonboost.data.table import open_matched
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.model import Model, load
from tritonboost.model.thresholds import with_breaks
from tritonboost.model.trees import Trees
from tritonboost.objectives.survival_losses import AFT, SURVIVAL
from tritonboost.objectives.task import Task


def read_init_model(given: Any, classify: bool) -> Ensemble | None:
    """The model in `init_model`, which is a `Model`, its path, a fitted estimator or None."""
    if given is None:
        return None
    model = load(given) if isinstance(given, str | PathLike) else getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise ValueError(f"init_model must be a Model, its path or a fitted estimator: {given!r}.")
    check_kind(model, classify)
    if model.classes is not None and (model.classes != np.sort(model.classes)).any():
        raise ValueError("init_model must have its classes in rising order.")
    return model._ensemble if classify else replace(model._ensemble, classes=None)


def check_kind(model: Model, classify: bool) -> None:
    """Refuse a model of classes for a regressor, and the reverse.

    A multi-label model suits both, since its values are its probabilities.
    """
    if (model.classes is not None) != classify and not model._ensemble.is_multilabel:
        kind = "TritonBoostRegressor" if classify else "TritonBoostClassifier"
        raise ValueError(f"This model belongs to a {kind}.")


def in_dialect_of(earlier: Ensemble | None, raw: RawSet) -> RawSet:
    """Translate X as an imported model's library would, so that new rounds read it alike."""
    if earlier is None or not any(dialect := earlier.features.dialect):
        return raw
    opened = open_matched(raw.X, earlier.columns)
    translated = dialect.translate(earlier.columns, opened)
    return raw if translated is opened else replace(raw, X=translated)


def starting_ensemble(earlier: Ensemble | None, data: RowSet, task: Task) -> Ensemble:
    """The `earlier` model, made ready for further rounds, or without one just the intercept."""
    link, levels = task.objective.link, task.objective.parameters.quantile_alpha
    levels = levels if len(levels) > 1 else ()
    noise = task.objective.noise_settings() if isinstance(task.objective, AFT) else None
    if earlier is None:
        bias = task.bias(task.weighted_for_gradients(data.metadata))
        bare = Ensemble(
            Trees.empty(), bias, task.name, link, data.table.columns, data.metadata.classes
        )
        return replace(bare, quantile_levels=levels, aft_noise=noise)
    if (earlier.link, len(earlier.bias)) != (link, task.n_outputs):
        raise ValueError(
            f"init_model has {len(earlier.bias)} output(s) of {earlier.objective}, which "
            f"{task.n_outputs} of {task.name} cannot continue."
        )
    signs = {SURVIVAL[each].sign for each in (earlier.objective, task.name) if each in SURVIVAL}
    if len(signs) > 1:
        raise ValueError(
            f"init_model is of {earlier.objective}, which {task.name} cannot continue: a higher "
            "margin means an earlier event under Cox, and a later one under AFT."
        )
    earlier = replace(with_breaks(earlier, data.table.columns.breaks), quantile_levels=levels)
    return replace(
        earlier, objective=task.name, aft_noise=noise, best_iteration=None, best_score=None
    )
