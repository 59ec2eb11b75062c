"""Early stopping."""

import math
from collections.abc import Sequence
from dataclasses import replace

from tritonboost.callback import EarlyStopping
from tritonboost.model.ensemble import Ensemble
from tritonboost.parameters import (
    NOT_NEGATIVE,
    check,
    integers,
)
from tritonboost.training.evaluation import Scoreboard


class Stopper:
    """Follows one metric on one evaluation set, and knows the best round so far."""

    def __init__(self, rule: EarlyStopping, board: Scoreboard) -> None:
        if not board.scores:
            raise ValueError("Early stopping needs an eval_set, or a validation_fraction.")
        self._patience = check("early_stopping_rounds", rule.rounds, integers(1))
        self._min_delta, self._save_best = (
            check("min_delta", rule.min_delta, NOT_NEGATIVE),
            rule.save_best,
        )
        sets = board.scores
        name = check("data_name", rule.data_name or list(sets)[-1], sets)
        metric = check("metric_name", rule.metric_name or list(sets[name])[-1], sets[name])
        maximize = rule.maximize
        if maximize is None:
            maximize = board.metrics[name, metric].is_higher_better()
        self.data_name, self.metric_name = name, metric
        self._new, self._sign = sets[name][metric], -1 if maximize else 1
        self._scores: list[float] = []  # of the recalled rounds, then of the new ones seen so far
        self._best = self._n_recalled = 0

    def recall(self, scores: Sequence[float]) -> None:
        """Take up the scores of the rounds before a break.

        If the rule would have stopped before their end, they came from a fit without it, and it
        starts afresh.
        """
        for score in scores:
            if self._patience_left() == 0:
                self._scores, self._best = [], 0
                break
            self._add(score)
        self._n_recalled = len(self._scores)

    def rounds_left(self) -> int:
        """The rounds that will run whatever their scores, so the host need not wait for each."""
        for score in self._new[len(self._scores) - self._n_recalled :]:
            self._add(score)
        return self._patience_left()

    def mark_best(self, ensemble: Ensemble) -> Ensemble:
        """The model with its best round noted. It must end with the rounds that were scored."""
        self.rounds_left()
        if not self._scores:
            return ensemble
        best, score = ensemble.n_rounds - len(self._scores) + self._best, self._scores[self._best]
        if not self._sign * score < math.inf:
            raise ValueError(
                f"eval_metric {self.metric_name} is {score} on {self.data_name} of eval_set, so no "
                "round is the best. Stop by another metric."
            )
        if self._save_best:
            ensemble = ensemble.between(0, best + 1)
        return replace(
            ensemble, best_iteration=best, best_score=score if math.isfinite(score) else None
        )

    def _add(self, score: float) -> None:
        self._scores.append(score)
        best = self._scores[self._best]
        if self._sign * (best - score) > self._min_delta or (
            math.isnan(best) and not math.isnan(score)
        ):
            self._best = len(self._scores) - 1

    def _patience_left(self) -> int:
        return self._best + self._patience + 1 - len(self._scores)
