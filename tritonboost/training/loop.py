"""Rounds until every run is done or stopped. The host waits for the device as seldom as it can."""

import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, starmap, zip_longest

from tritonboost.backends.base import Backend
from tritonboost.training.monitoring import Monitor, Monitoring, Result
from tritonboost.training.preparation import prepare_all
from tritonboost.training.resuming import begins_with, first_round_of
from tritonboost.training.run import PreparedRun, Run
from tritonboost.training.single import SingleTrainer, choose_method, needed_bytes
from tritonboost.training.stack.grouping import Stack
from tritonboost.training.stack.trainer import StackTrainer
from tritonboost.training.trainer import Trainer
from tritonboost.training.turns import schedule_runs
from tritonboost.training.underfitting import warn_if_underfitted

_BURST_SECONDS = 0.05  # work queued on the device is what Ctrl-C has to wait for
_MOST_GROWTH = 8  # from one burst to the next. The device idles between them
_LEAST_DIVIDED_ROUNDS = 128  # fewer are decoded so soon that a last short burst would not pay

Advance = Callable[[int], object]  # hears how many more rounds are done, or will never be needed
Bursts = Generator[None, None, list[Result]]  # training that pauses after each burst of rounds


def train(
    runs: Sequence[Run],
    wishes: Sequence[Monitoring],
    backend: Backend,
    advance: Advance = lambda n_rounds: None,
) -> list[Result]:
    """Train these runs, each under its own `wishes`. None changes another's model."""
    results: dict[int, Result] = {}

    def take_turn(places: list[int], turn: PreparedRun | Stack) -> Generator[None, None, None]:
        own = [wishes[each] for each in places]
        if isinstance(turn, Stack):
            found = yield from _train_stack(turn, own, backend, advance)
        else:
            found = yield from _train_alone(turn, own[0], backend, advance)
        results.update(zip(places, found, strict=True))

    turns = starmap(take_turn, schedule_runs(runs, backend))
    if any(each.in_step for each in wishes):
        # The outer context keeps the device current, whichever turn leaves its own first.
        with backend.running(0), ExitStack() as stack:
            deque(zip_longest(*(stack.enter_context(closing(each)) for each in turns)), maxlen=0)
    else:  # each turn gives up its memory before the next takes any
        deque(chain.from_iterable(turns), maxlen=0)
    for place, run in enumerate(runs):
        warn_if_underfitted(run, results[place].ensemble)
    return [results[place] for place in range(len(runs))]


def _train_alone(
    prepared: PreparedRun, wishes: Monitoring, backend: Backend, advance: Advance
) -> Bursts:
    resumes, method = _resumes(prepared.run, wishes, backend), choose_method(prepared, backend)
    with backend.running(needed_bytes(prepared, method)):
        trainer = SingleTrainer(prepared, method, backend)
        monitor = Monitor(trainer.state, wishes)
        if resumes:
            monitor.resume(trainer)
        return (yield from _boost(trainer, [monitor], advance))


def _train_stack(
    stack: Stack, wishes: Sequence[Monitoring], backend: Backend, advance: Advance
) -> Bursts:
    with backend.running(stack.needed_bytes):
        trainer = StackTrainer(stack.members, backend)
        return (yield from _boost(trainer, list(map(Monitor, trainer.runs, wishes)), advance))


def _boost(trainer: Trainer, monitors: Sequence[Monitor], advance: Advance) -> Bursts:
    """Issue rounds in bursts, which grow until each takes about `_BURST_SECONDS`."""
    n_left, burst = sum(each.run.run.parameters.n_estimators for each in monitors), 1
    with ExitStack() as stack:
        live = list(map(stack.enter_context, monitors))
        stack.enter_context(closing(trainer))
        while live := [each for each in live if each.n_allowed]:
            trainer.narrow([each.run for each in live])
            start = time.perf_counter()
            count = trainer.boost(min(burst, max(map(_count_before_last_burst, live))))
            burst = _next_burst(burst, count, time.perf_counter() - start)
            for each in live:
                each.end_rounds(count)
            n_before, n_left = n_left, sum(each.n_left for each in live)
            advance(n_before - n_left)
            yield
    return [each.conclude() for each in monitors]


def _next_burst(burst: int, n_rounds: int, seconds: float) -> int:
    """The most rounds of the next burst, after `n_rounds` of at most `burst` took `seconds`."""
    growth = _BURST_SECONDS / max(seconds, _BURST_SECONDS / _MOST_GROWTH)
    least = burst if growth >= 1 else 1  # a quick burst may have been cut short by a stopping rule
    return max(int(growth * n_rounds), least)


def _count_before_last_burst(monitor: Monitor) -> int:
    """The rounds that may be issued, but for a last few during which the others are decoded."""
    n_kept = monitor.n_left // 8 if monitor.n_left >= _LEAST_DIVIDED_ROUNDS else 0
    return min(monitor.n_allowed, monitor.n_left - n_kept)


def _resumes(run: Run, wishes: Monitoring, backend: Backend) -> bool:
    """Whether `init_model` is the beginning of this very fit, and not another fit to build on."""
    if not (run.start.n_rounds and (wishes.stopping or wishes.rounds_are_total)):
        return False
    [prepared] = prepare_all([first_round_of(run)], backend)
    method = choose_method(prepared, backend)
    with backend.running(needed_bytes(prepared, method)):
        trainer = SingleTrainer(prepared, method, backend)
        trainer.train(1)
        return begins_with(run.start, trainer.state.ensemble())
