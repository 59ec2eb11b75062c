"""The estimator for ranking. `docs/ranking.md` describes its losses and metrics."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.base_estimator import _Estimator
from tritonboost.data.foreign import on_host
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet
from tritonboost.data.sets import Reading, read_rows
from tritonboost.dataset import GivenSet, given_set
from tritonboost.eval_sets import by_set, list_pairs
from tritonboost.objectives.ranking_metrics import RankMetric


class TritonBoostRanker(_Estimator):
    """Gradient-boosted trees whose scores order the rows of each query.

    Parameters take XGBoost's names and meanings. After `fit`, `model_` is the `Model`, `params_`
    holds every parameter as it was used, and `device_` says where it was trained.
    """

    _ranks = True

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        group: Any = None,
        group_weight: Any = None,
        pairs: Any = None,
        pair_weight: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        eval_y: Any = None,
        eval_qid: Sequence[Any] | None = None,
        eval_group: Sequence[Any] | None = None,
        eval_group_weight: Sequence[Any] | None = None,
        eval_pairs: Sequence[Any] | None = None,
        eval_pair_weight: Sequence[Any] | None = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        init_model: Any = None,
        early_stopping_rounds: int | None = None,
        verbose: bool | int | None = None,
        xgb_model: Any = None,
    ) -> Self:
        """Train on rows in queries; a higher y should rank higher.

        qid: each row's query, in any order. Or `group`: the sizes of runs of adjacent rows.
        group_weight: one for each query, in the order in which they first appear.
        pairs: rows of (winner, loser), as row numbers. y and the queries are then optional.
        The `eval_` arguments are lists of these, with an entry for each of `eval_set`.
        A `Dataset`, as X or in `eval_set`, brings all of these itself.
        """

        def list_sets() -> list[GivenSet]:
            tables = list_pairs(eval_set, eval_y)
            by_rows = by_set(
                len(tables), sample_weight_eval_set=sample_weight_eval_set,
                base_margin_eval_set=base_margin_eval_set,
            )  # fmt: skip
            by_queries = by_set(
                len(tables), eval_qid=eval_qid, eval_group=eval_group,
                eval_group_weight=eval_group_weight, eval_pairs=eval_pairs,
                eval_pair_weight=eval_pair_weight,
            )  # fmt: skip
            queries = RawQueries(qid, group, group_weight, pairs, pair_weight)
            watched = (
                RawSet(table, targets, weights, margins, RawQueries(*own))
                for (table, targets), (weights, margins), own in zip(
                    tables, by_rows, by_queries, strict=True
                )
            )
            training = RawSet(X, y, sample_weight, base_margin, queries)
            return list(map(given_set, [training, *watched]))

        earlier = xgb_model if init_model is None else init_model
        return self._fit(X, list_sets, earlier, early_stopping_rounds, verbose)

    def predict(
        self,
        X: Any,
        *,
        output_margin: bool = False,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
        validate_features: bool = True,
    ) -> Any:
        """A score for each row, in X's order. Scores compare only within a query."""
        return self._predict(X, "raw" if output_margin else "value", base_margin, iteration_range)

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        qid: Any = None,
        group: Any = None,
        group_weight: Any = None,
    ) -> float:
        """The mean NDCG@10 over the queries. A `Dataset` brings its own y, weights and queries."""
        given = given_set(RawSet(X, y, sample_weight, None, RawQueries(qid, group, group_weight)))
        return self._measure(given, "ndcg@10")

    def _measure(self, given: GivenSet, metric: str) -> float:
        raw = given if isinstance(given, RawSet) else given.raw
        X = given.X if isinstance(given, RawSet) else given
        scores = on_host(self.predict(X, output_margin=True)).astype(np.float32)
        if raw.rows is not None:  # a view's other arguments are those of all rows
            of_view, scores = scores, np.zeros(np.shape(raw.X)[0], np.float32)
            scores[raw.rows] = of_view
        raw, reading = replace(raw, X=scores[:, None]), Reading("the scored set", widens=False)
        table, data = read_rows(raw, reading, classify=False)
        return RankMetric(metric, data, NumPyBackend()).score_once(table.values.T)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
