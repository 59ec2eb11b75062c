"""Early stopping."""

import math
from dataclasses import replace

from tritonboost.callback import EarlyStopping
from tritonboost.checks import Choice, Integer, Number
from tritonboost.model.ensemble import Ensemble
from tritonboost.training.evaluation import Evaluation


class Stopper:
    def __init__(self, rule: EarlyStopping, evaluation: Evaluation) -> None:
        if not evaluation.scores:
            raise ValueError("Early stopping needs an eval_set.")
        self._patience = Integer(1).check("early_stopping_rounds", rule.rounds)
        self._min_delta, self._save_best = (
            Number().check("min_delta", rule.min_delta),
            rule.save_best,
        )
        sets = evaluation.scores
        name = Choice(sets).check("data_name", rule.data_name or list(sets)[-1])
        metric = Choice(sets[name]).check("metric_name", rule.metric_name or list(sets[name])[-1])
        maximize = (
            evaluation.metrics[name, metric].maximize if rule.maximize is None else rule.maximize
        )
        self._scores, self._sign = sets[name][metric], -1 if maximize else 1
        self._best = self._n_seen = 0

    def rounds_left(self) -> int:
        """The rounds that will run whatever their scores, so the host need not wait for each."""
        for index in range(self._n_seen, len(self._scores)):
            best, score = self._scores[self._best], self._scores[index]
            if self._sign * (best - score) > self._min_delta or math.isnan(best):
                self._best = index
        self._n_seen = len(self._scores)
        return self._best + self._patience + 1 - self._n_seen

    def mark_best(self, ensemble: Ensemble) -> Ensemble:
        """`ensemble` ends with the rounds that were scored."""
        self.rounds_left()
        if not self._scores:
            return ensemble
        best, score = ensemble.n_rounds - len(self._scores) + self._best, self._scores[self._best]
        if self._save_best:
            ensemble = ensemble.between(0, best + 1)
        return replace(
            ensemble, best_iteration=best, best_score=score if math.isfinite(score) else None
        )
