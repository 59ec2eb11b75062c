"""XGBoost's callbacks. Their `model` is the `Booster` so far, or in `cv` the `Folds`."""

import math
import pickle
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from tritonboost.callback import TrainingCallback
from tritonboost.compat.xgboost.booster import Booster
from tritonboost.compat.xgboost.conventions import keywords_by_position
from tritonboost.compat.xgboost.objectives import is_maximized
from tritonboost.model.formats import replace_file
from tritonboost.parameters import NOT_NEGATIVE, check, integers

# By set, metric and round. In `cv`, a score is the folds' mean and standard deviation.
Log = dict[str, dict[str, list[Any]]]


class EarlyStopping(TrainingCallback):
    """Stop after `rounds` without a score that beats the best by more than `min_delta`.

    By default the last metric of the last set is watched, and its name gives its direction. With
    `save_best`, the model ends at the best round.
    """

    @keywords_by_position
    def __init__(
        self,
        *,
        rounds: int,
        metric_name: str | None = None,
        data_name: str | None = None,
        maximize: bool | None = None,
        save_best: bool | None = False,
        min_delta: float = 0.0,
    ) -> None:
        self.rounds = check("early_stopping_rounds", rounds, integers(1))
        self.min_delta = check("min_delta", min_delta, NOT_NEGATIVE)
        self.metric_name, self.data_name = metric_name, data_name
        self.maximize, self.save_best = maximize, save_best

    def before_training(self, model: Any) -> Any:
        if self.save_best and not isinstance(model, Booster):
            raise ValueError("cv returns no model, so save_best does not apply.")
        self._first_round, self._best = model.num_boosted_rounds(), (0, math.nan)
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: Log) -> bool:
        if not evals_log:
            raise ValueError("Early stopping needs a set to evaluate, in evals or eval_set.")
        scores = evals_log[check("data_name", self.data_name or list(evals_log)[-1], evals_log)]
        metric = check("metric_name", self.metric_name or list(scores)[-1], scores)
        sign = 1 if (is_maximized(metric) if self.maximize is None else self.maximize) else -1
        score, _ = _split(scores[metric][-1])
        if epoch == 0 or sign * (score - self._best[1]) > self.min_delta:
            self._best = epoch, score
            model.set_attr(best_iteration=self._first_round + epoch, best_score=score)
        return epoch - self._best[0] >= self.rounds

    def after_training(self, model: Any) -> Any:
        if not (self.save_best and model.attr("best_iteration")):
            return model
        best = model[: model.best_iteration + 1]
        best.set_attr(**model.attributes())
        return best


class EvaluationMonitor(TrainingCallback):
    """Print the scores of every `period`-th round, and of the last."""

    def __init__(
        self,
        rank: int = 0,
        period: int = 1,
        show_stdv: bool = False,
        logger: Callable[[str], object] = print,
    ) -> None:
        self.period, self.show_stdv = check("period", period, integers(1)), show_stdv
        self._logger, self._unprinted = logger, ""

    def after_iteration(self, model: Any, epoch: int, evals_log: Log) -> bool:
        cells = [
            self._spell(f"{name}-{metric}", *_split(scores[-1]))
            for name, metrics in evals_log.items()
            for metric, scores in metrics.items()
        ]
        self._unprinted = "\t".join([f"[{epoch}]", *cells]) if cells else ""
        if epoch % self.period == 0:
            self.after_training(model)
        return False

    def after_training(self, model: Any) -> Any:
        if self._unprinted:
            self._logger(self._unprinted)
        self._unprinted = ""
        return model

    def _spell(self, name: str, score: float, deviation: float | None) -> str:
        shows_deviation = self.show_stdv and deviation is not None
        return f"{name}:{score:.5f}" + (f"+{deviation:.5f}" if shows_deviation else "")


class LearningRateScheduler(TrainingCallback):
    """The rate that is set after each round, as a sequence or a function of that round.

    So the first round has the parameter `learning_rate`, and the next has the rate for 0. All rates
    are read before the fit.
    """

    def __init__(self, learning_rates: Callable[[int], float] | Sequence[float]) -> None:
        if not (callable(learning_rates) or hasattr(learning_rates, "__getitem__")):
            raise TypeError(f"learning_rates is no function or sequence: {learning_rates!r}.")
        self.learning_rates = learning_rates

    def list_rates(self, n_rounds: int) -> list[float]:
        """The rates after each of the first `n_rounds` rounds."""
        if callable(self.learning_rates):
            return list(map(self.learning_rates, range(n_rounds)))
        if (count := len(self.learning_rates)) < n_rounds:
            raise ValueError(f"learning_rates has {count} rates, but {n_rounds} are needed.")
        return list(self.learning_rates[:n_rounds])


class TrainingCheckPoint(TrainingCallback):
    """Save the model as `{name}_{round}.ubj`, or `.pkl`, after every `interval`-th round but 0."""

    default_format = "ubj"

    def __init__(
        self,
        directory: str | PathLike[str],
        name: str = "model",
        as_pickle: bool = False,
        interval: int = 100,
    ) -> None:
        self.directory, self.name, self.as_pickle = Path(directory), name, as_pickle
        self.interval = check("interval", interval, integers(1))

    def before_training(self, model: Any) -> Any:
        if not self.directory.is_dir():
            raise ValueError(f"TrainingCheckPoint needs a folder, but {self.directory} is none.")
        self._first_round = model.num_boosted_rounds()
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: Log) -> bool:
        if epoch and epoch % self.interval == 0:
            suffix = "pkl" if self.as_pickle else self.default_format
            path = self.directory / f"{self.name}_{self._first_round + epoch}.{suffix}"
            if self.as_pickle:
                replace_file(path, pickle.dumps(model))
            else:
                model.save_model(path)
        return False


def _split(score: float | tuple[float, float]) -> tuple[float, float | None]:
    return score if isinstance(score, tuple) else (score, None)
