"""Calls XGBoost's callbacks as the rounds of one fit, or of several side by side, come in."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tritonboost.callback import TrainingState
from tritonboost.compat.xgboost.callback import (
    EarlyStopping,
    EvaluationMonitor,
    LearningRateScheduler,
    Log,
)
from tritonboost.compat.xgboost.fits import Fit, Scores
from tritonboost.parameters import check, integers


def list_callbacks(
    given: Sequence[Any] | None,
    verbose_eval: bool | int | None,
    early_stopping_rounds: int | None,
    maximize: bool | None,
    show_stdv: bool = False,
) -> list[Any]:
    """The user's callbacks, then those that the other arguments ask for."""
    callbacks = list(given or ())
    for each in callbacks:
        if isinstance(each, type) or not hasattr(each, "after_iteration"):
            raise TypeError(f"callbacks must hold instances of TrainingCallback, not {each!r}.")
    if verbose_eval:
        callbacks.append(EvaluationMonitor(period=int(verbose_eval), show_stdv=show_stdv))
    if early_stopping_rounds:
        callbacks.append(EarlyStopping(rounds=early_stopping_rounds, maximize=maximize))
    return callbacks


class Watcher:
    """Keeps the log of some fits, and ends them all when a callback says so.

    model: what the callbacks get.
    combine: from the fits' scores on one set and metric, to an entry of the log.
    """

    def __init__(
        self,
        model: Any,
        callbacks: Sequence[Any],
        n_rounds: int,
        combine: Callable[[list[float]], Any],
    ) -> None:
        for each in callbacks:
            if (model := each.before_training(model)) is None:
                raise TypeError(f"before_training of {each!r} must return the model.")
        self.model, self._callbacks, self._combine = model, callbacks, combine
        self.log: Log = {}
        self.scored: list[tuple[str, str]] = []  # each set and metric, with the functions' last
        self._n_rounds, self.n_done = check("num_boost_round", n_rounds, integers(0)), 0
        self.has_stopped = False

    def plan(self, fits: Sequence[Fit]) -> None:
        """Give the fits their rounds and rates. This is the last step before they start."""
        n_rounds = 0 if self._stops_before() else self._n_rounds
        schedules = [each for each in self._callbacks if isinstance(each, LearningRateScheduler)]
        rates = schedules[-1].list_rates(n_rounds - 1) if schedules and n_rounds else None
        for fit in fits:
            fit.plan(n_rounds, rates)

    def attach(self, fits: Sequence[Fit]) -> None:
        """Hear of every round of these fits as it ends."""
        self._waiting: list[list[Scores]] = [[] for _ in fits]
        for fit, waiting in zip(fits, self._waiting, strict=True):
            fit.estimator.set_params(callbacks=[partial(self._hear, fit, waiting)])
            fit.booster._is_training = True

    def end_round(self, scores: Sequence[Scores]) -> None:
        """Log one round's scores, which are given for each fit, and call the callbacks."""
        self.scored = list(scores[0])
        for name, metric in self.scored:
            entry = self._combine([each[name, metric] for each in scores])
            self.log.setdefault(name, {}).setdefault(metric, []).append(entry)
        epoch, self.n_done = self.n_done, self.n_done + 1
        stops = any(each.after_iteration(self.model, epoch, self.log) for each in self._callbacks)
        self.has_stopped = stops or self._stops_before()

    def conclude(self, fits: Sequence[Fit]) -> Any:
        """The model, as the callbacks leave it after the fits."""
        for fit in fits:
            fit.booster._is_training = False
        for each in self._callbacks:
            if (model := each.after_training(self.model)) is None:
                raise TypeError(f"after_training of {each!r} must return the model.")
            self.model = model
        return self.model

    def _hear(self, fit: Fit, waiting: list[Scores], state: TrainingState) -> bool:
        """The last fit to end a round completes it. The others learn of a stop one round later."""
        if not self.has_stopped and (scores := fit.follow(state)) is not None:
            waiting.append(scores)
            if all(self._waiting):
                self.end_round([each.pop(0) for each in self._waiting])
        return self.has_stopped

    def _stops_before(self) -> bool:
        return self.n_done < self._n_rounds and any(
            each.before_iteration(self.model, self.n_done, self.log) for each in self._callbacks
        )
