"""Rounds until the fit is done or stopped. The host waits for the device as seldom as it can."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from tritonboost.backends.base import Backend
from tritonboost.callback import EarlyStopping, TrainingState
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.model import Model
from tritonboost.training.boosting import Booster, Job
from tritonboost.training.evaluation import MOST_WAITING_ROUNDS, Scores
from tritonboost.training.expansion import expand_job, expansion_bytes
from tritonboost.training.hindrances import warn_of_hindrances
from tritonboost.training.history import History
from tritonboost.training.progress import Progress
from tritonboost.training.stopping import Stopper
from tritonboost.workers.base import Workers
from tritonboost.xgboost_style import CallbackAdapter

_BURST_SECONDS = 0.05  # work queued on the device is what Ctrl-C has to wait for


def train(
    job: Job, backend: Backend, callbacks: Sequence[Any] = (), verbose: bool | int | None = False
) -> tuple[Ensemble, Scores]:
    rules = [each for each in callbacks if isinstance(each, EarlyStopping)]
    backend.workers.agree({"early stopping": rules})
    if len(rules) > 1:
        raise ValueError("Give one rule: either early_stopping_rounds or an EarlyStopping.")
    with backend.workers.together():
        others = [_as_callable(each) for each in callbacks if not isinstance(each, EarlyStopping)]
    if job.data.table.columns.kinds is not None or job.start.features.derived:
        with backend.running(expansion_bytes(job)):
            job = expand_job(job, backend)
    method = job.method(backend)
    with backend.running(job.needed_bytes(method)):
        n_rounds = job.parameters.n_estimators
        ensemble, scores = _run(
            Booster(job, method, backend), n_rounds, rules, others, verbose, backend.workers
        )
    warn_of_hindrances(job, ensemble)
    return ensemble, scores


def _as_callable(callback: Any) -> Callable[[TrainingState], Any]:
    if isinstance(callback, type):
        raise ValueError(f"callbacks holds the class {callback.__name__}. Give an instance of it.")
    if hasattr(callback, "after_iteration"):
        return CallbackAdapter(callback)
    if not callable(callback):
        raise ValueError(f"callbacks must be a list of callables, but holds {callback!r}.")
    return callback


def _run(
    booster: Booster,
    n_rounds: int,
    rules: list[EarlyStopping],
    callbacks: list[Callable[[TrainingState], Any]],
    verbose: bool | int | None,
    workers: Workers,
) -> tuple[Ensemble, Scores]:
    history, scores = booster.history, booster.evaluation.scores
    stopper = Stopper(rules[0], booster.evaluation) if rules else None
    adapters = [each for each in callbacks if isinstance(each, CallbackAdapter)]
    starters = [each.before_round for each in adapters]
    # One worker may have callbacks that the others lack, such as a checkpoint.
    asks_before, asks_after = workers.vote(lambda: adapters), workers.vote(lambda: callbacks)
    longest = 1 if asks_after or booster.evaluation.needs_every_round else MOST_WAITING_ROUNDS
    state, burst = _state(history, scores), 1
    for adapter in adapters:
        adapter.before_training(state)

    with (
        closing(Progress(n_rounds, verbose if workers.rank == 0 else False, scores)) as progress,
        closing(history),
    ):
        while count := min(burst, n_rounds, stopper.rounds_left() if stopper else n_rounds):
            if asks_before and workers.vote(partial(_ask, starters, state)):
                break
            start = time.perf_counter()
            booster.boost(count)
            is_quick = time.perf_counter() - start < _BURST_SECONDS
            burst = min(2 * burst, longest) if is_quick else max(burst // 2, 1)
            n_rounds -= count
            progress.advance(count)
            state = _state(history, scores)
            if asks_after and workers.vote(partial(_ask, callbacks, state)):
                break

    for adapter in adapters:
        adapter.after_training(state)
    ensemble = history.ensemble(history.n_rounds)
    return stopper.mark_best(ensemble) if stopper else ensemble, scores


def _ask(callbacks: Sequence[Callable[[TrainingState], Any]], state: TrainingState) -> bool:
    verdicts = [callback(state) for callback in callbacks]  # each one sees every round
    return any(verdicts)


def _state(history: History, scores: Scores) -> TrainingState:
    return TrainingState(history.n_rounds - 1, scores, partial(_model, history, history.n_rounds))


def _model(history: History, n_rounds: int) -> Model:
    return Model(history.ensemble(n_rounds))
