"""Rounds until every run is done or stopped. The host waits for the device as seldom as it can."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from tritonboost.backends.base import Backend
from tritonboost.training.evaluation import MOST_WAITING_ROUNDS
from tritonboost.training.monitoring import Monitor, Monitoring, Result
from tritonboost.training.preparation import prepare
from tritonboost.training.resuming import begins_with, first_round_of
from tritonboost.training.run import Run
from tritonboost.training.trainer import RunState, Trainer, choose_method, needed_bytes
from tritonboost.training.underfitting import warn_if_underfitted

_BURST_SECONDS = 0.05  # work queued on the device is what Ctrl-C has to wait for


def train(runs: Sequence[Run], wishes: Sequence[Monitoring], backend: Backend) -> list[Result]:
    """Train these runs in step, each under its own `wishes`. None changes another's model."""
    resumed = [_resumes(run, own, backend) for run, own in zip(runs, wishes, strict=True)]
    with _load(runs, backend) as states:
        trainer = Trainer(states, backend)
        with ExitStack() as stack:
            monitors = [
                stack.enter_context(closing(Monitor(*each, backend)))
                for each in zip(states, wishes, resumed, strict=True)
            ]
            _boost(trainer, monitors)
        results = [each.conclude() for each in monitors]
    for run, result in zip(runs, results, strict=True):
        warn_if_underfitted(run, result.ensemble)
    return results


def _boost(trainer: Trainer, monitors: Sequence[Monitor]) -> None:
    """Issue rounds in bursts, which grow while they are quick."""
    burst = 1
    while allowed := {each: count for each in monitors if (count := each.allow_rounds())}:
        monitors, count = list(allowed), min(burst, *allowed.values())
        trainer.keep([each.run for each in monitors])
        start = time.perf_counter()
        trainer.boost(count)
        is_quick = time.perf_counter() - start < _BURST_SECONDS
        burst = min(2 * burst, MOST_WAITING_ROUNDS) if is_quick else max(burst // 2, 1)
        for each in monitors:
            each.end_rounds(count)


@contextmanager
def _load(runs: Sequence[Run], backend: Backend) -> Iterator[list[RunState]]:
    prepared = [prepare(run, backend) for run in runs]
    methods = [choose_method(each, backend) for each in prepared]
    with backend.running(sum(map(needed_bytes, prepared, methods))):
        yield [RunState(*each, backend) for each in zip(prepared, methods, strict=True)]


def _resumes(run: Run, wishes: Monitoring, backend: Backend) -> bool:
    """Whether `init_model` is the beginning of this very fit, and not another fit to build on."""
    if not (run.start.n_rounds and (wishes.stopping or wishes.rounds_are_total)):
        return False
    with _load([first_round_of(run)], backend) as [state]:
        Trainer([state], backend).boost(1)
        return begins_with(run.start, state.history.ensemble(1))
