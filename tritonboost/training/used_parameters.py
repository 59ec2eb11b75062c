"""An estimator's `params_`: its parameters with every choice of the fit filled in."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from tritonboost.callback import EarlyStopping
from tritonboost.data.columns import DECLARING
from tritonboost.data.raw import RawSet
from tritonboost.data.sets import StoredSet
from tritonboost.model.ensemble import Ensemble
from tritonboost.parameters import Parameters, find_unread_settings
from tritonboost.training.run import Run


def list_used_parameters(
    run: Run, ensemble: Ensemble, given: Mapping[str, Any], training: RawSet | StoredSet
) -> dict[str, Any]:
    """The parameters under which a new estimator grows the trees that `ensemble` predicts with.

    So early stopping is replaced by the best number of rounds, and a setting that the loss does not
    read stays None. `given` holds the estimator's own parameters.
    """
    used = {each.name: getattr(run.parameters, each.name) for each in fields(Parameters)}
    del used["set_by_user"], used["has_default_trees"]
    for name in "base_score", "quantile_alpha", "huber_slope", "max_delta_step":
        if isinstance(used[name], tuple) and len(used[name]) == 1:
            [used[name]] = used[name]
    used |= dict.fromkeys(find_unread_settings(run.task.name, run.metrics))
    if isinstance(training, StoredSet):
        used |= {name: training.reading.declared[name] for name in DECLARING}
    callbacks = [each for each in given["callbacks"] or () if not isinstance(each, EarlyStopping)]
    return {**given, **used} | {
        "n_estimators": max(len(ensemble.default_rounds) - run.start.n_rounds, 0),
        "objective": run.task.function or run.task.name,
        "early_stopping_rounds": None,
        "validation_fraction": None,
        "callbacks": callbacks or None,
        "process_group": None,  # it belongs to its processes, and cannot be pickled
    }
