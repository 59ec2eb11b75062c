"""Rounds until the fit is done or stopped. The host waits for the device as seldom as it can."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from tritonboost.backends.base import Backend
from tritonboost.callback import Checkpoint, EarlyStopping, TrainingState
from tritonboost.distributed.base import Workers
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.model import Model
from tritonboost.training.boosting import Booster, Job
from tritonboost.training.evaluation import MOST_WAITING_ROUNDS, Scores
from tritonboost.training.expansion import expand_job, expansion_bytes
from tritonboost.training.hindrances import warn_of_hindrances
from tritonboost.training.history import History
from tritonboost.training.progress import Progress
from tritonboost.training.resuming import begins_with, first_round_of, replay_margins
from tritonboost.training.stopping import Stopper
from tritonboost.xgboost_style import CallbackAdapter

_BURST_SECONDS = 0.05  # work queued on the device is what Ctrl-C has to wait for


def train(
    job: Job,
    backend: Backend,
    callbacks: Sequence[Any] = (),
    verbose: bool | int | None = False,
    *,
    rounds_are_total: bool = False,
) -> tuple[Ensemble, Scores]:
    """With `rounds_are_total`, a fit that resumes counts the rounds that it already has."""
    rules = [each for each in callbacks if isinstance(each, EarlyStopping)]
    backend.workers.agree(
        {"early stopping": rules, "whether n_estimators is unset": rounds_are_total}
    )
    if len(rules) > 1:
        raise ValueError("Give one rule: either early_stopping_rounds or an EarlyStopping.")
    with backend.workers.together():
        others = [_as_callable(each) for each in callbacks if not isinstance(each, EarlyStopping)]
        checkpoints = [each for each in callbacks if isinstance(each, Checkpoint)]
        for checkpoint in checkpoints:
            checkpoint.check_path()
    resumes = (rules or rounds_are_total) and _resumes(job, backend)
    n_rounds = job.parameters.n_estimators
    if resumes and rounds_are_total and job.start.n_rounds <= n_rounds:
        n_rounds -= job.start.n_rounds
    with _open(job, backend) as booster:
        with backend.workers.together():
            stopper = Stopper(rules[0], booster.evaluation) if rules else None
        if stopper and resumes:
            data = next(each for each in job.evaluation_sets if each.name == stopper.data_name)
            margins = replay_margins(data, job.start, backend)
            stopper.recall(booster.evaluation.rescore(data, stopper.metric_name, margins))
        ensemble, scores = _run(booster, n_rounds, stopper, others, verbose, backend.workers)
    for checkpoint in checkpoints:
        Model(ensemble).save(checkpoint.path)
    warn_of_hindrances(job, ensemble)
    return ensemble, scores


@contextmanager
def _open(job: Job, backend: Backend) -> Iterator[Booster]:
    if job.data.table.columns.kinds is not None or job.start.features.derived:
        with backend.running(expansion_bytes(job)):
            job = expand_job(job, backend)
    method = job.method(backend)
    with backend.running(job.needed_bytes(method)):
        yield Booster(job, method, backend)


def _resumes(job: Job, backend: Backend) -> bool:
    """Whether `init_model` is the beginning of this very fit, and not another fit to build on."""
    if not job.start.n_rounds:
        return False
    with _open(first_round_of(job), backend) as booster, closing(booster.history) as history:
        booster.boost(1)
        return begins_with(job.start, history.ensemble(1))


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
    stopper: Stopper | None,
    callbacks: list[Callable[[TrainingState], Any]],
    verbose: bool | int | None,
    workers: Workers,
) -> tuple[Ensemble, Scores]:
    history, scores = booster.history, booster.evaluation.scores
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
