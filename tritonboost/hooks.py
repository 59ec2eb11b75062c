"""From an estimator's callbacks, early stopping and `verbose` to the monitoring of its run."""

from collections.abc import Mapping
from typing import Any

from tritonboost.callback import Checkpoint, EarlyStopping
from tritonboost.compat.callbacks import CallbackAdapter
from tritonboost.parameters import (
    check,
    integers,
)
from tritonboost.training.monitoring import Monitoring


def read_monitoring(
    given: Mapping[str, Any], early_stopping_rounds: int | None, verbose: bool | int | None
) -> Monitoring:
    """Collect a fit's callbacks, early stopping and verbosity.

    `given` holds the estimator's parameters. The other two arguments are `fit`'s, which win if set.
    """
    callbacks = [] if given["callbacks"] is None else given["callbacks"]
    if not isinstance(callbacks, list | tuple):
        raise ValueError(f"callbacks must be a list of callables, not {callbacks!r}.")
    if early_stopping_rounds is None:
        early_stopping_rounds = given["early_stopping_rounds"]
    rules = [each for each in callbacks if isinstance(each, EarlyStopping)]
    rules += [EarlyStopping(early_stopping_rounds)] if early_stopping_rounds else []
    if len(rules) > 1:
        raise ValueError("Give one rule: either early_stopping_rounds or an EarlyStopping.")

    others = [_adapt(each) for each in callbacks if not isinstance(each, EarlyStopping)]
    adapters = [each for each in others if isinstance(each, CallbackAdapter)]
    checkpoints = [each for each in others if isinstance(each, Checkpoint)]
    for checkpoint in checkpoints:
        checkpoint.check_path()
    return Monitoring(
        stopping=rules[0] if rules else None,
        before_training=[each.before_training for each in adapters],
        before_round=[each.before_round for each in adapters],
        after_round=[
            each.after_round if isinstance(each, CallbackAdapter) else each for each in others
        ],
        after_training=[each.after_training for each in adapters],
        checkpoints=checkpoints,
        verbose=_read_verbose(given["verbose"] if verbose is None else verbose),
        rounds_are_total=given["n_estimators"] is None,
    )


def _adapt(callback: Any) -> Any:
    if isinstance(callback, type):
        raise ValueError(f"callbacks holds the class {callback.__name__}. Give an instance of it.")
    if hasattr(callback, "after_iteration"):
        return CallbackAdapter(callback)
    if not callable(callback):
        raise ValueError(f"callbacks must be a list of callables, but holds {callback!r}.")
    return callback


def _read_verbose(verbose: bool | int | None) -> int | None:
    if verbose is None:
        return None
    return check("verbose", int(verbose) if isinstance(verbose, bool) else verbose, integers(0))
