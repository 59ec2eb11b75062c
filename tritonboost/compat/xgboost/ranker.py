"""XGBoost's estimator for ranking."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import narwhals as nw
import numpy as np

from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost.compat.refusals import not_offered
from tritonboost.compat.xgboost import objectives
from tritonboost.compat.xgboost.base_estimator import XGBModel
from tritonboost.compat.xgboost.conventions import keywords_by_position
from tritonboost.compat.xgboost.dmatrix import DMatrix
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet
from tritonboost.data.sets import Reading, read_rows
from tritonboost.eval_sets import by_set, list_pairs
from tritonboost.objectives.ranking_metrics import RankMetric


class XGBRanker(XGBModel):
    """Scores that order the rows of each query. A frame may have the queries as its column qid."""

    @keywords_by_position
    def __init__(self, *, objective: str = "rank:ndcg", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    @keywords_by_position
    def fit(
        self,
        X: Any,
        y: Any,
        *,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Any = None,
        eval_group: Sequence[Any] | None = None,
        eval_qid: Sequence[Any] | None = None,
        verbose: bool | int | None = False,
        xgb_model: Any = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Self:
        """Train on rows that are sorted by query. `sample_weight` has a value for each query."""
        if not str(self.objective).startswith("rank:"):
            raise ValueError(f"XGBRanker needs an objective for ranking, not {self.objective!r}.")
        pairs = list_pairs(eval_set)
        others = by_set(
            len(pairs), sample_weight_eval_set=sample_weight_eval_set,
            base_margin_eval_set=base_margin_eval_set, eval_group=eval_group, eval_qid=eval_qid,
        )  # fmt: skip
        watched = [(*pair, *own) for pair, own in zip(pairs, others, strict=True)]
        return self._fit(
            (X, y, sample_weight, base_margin, group, qid),
            watched,
            verbose,
            xgb_model,
            feature_weights,
        )

    def score(self, X: Any, y: Any) -> float:
        """The last of `eval_metric`, by default NDCG@32. X is a frame with a column qid."""
        data, scores = self._read_set(X, y), self.predict(X)
        names, functions = self._split_metrics()
        if functions:
            return self._measure(functions[-1], scores, data)
        metric = names[-1] if names else objectives.OBJECTIVES[self.objective].metric
        if not objectives.needs_queries(metric):
            raise not_offered(f"score by {metric}", "End eval_metric with ndcg, map or a function.")
        raw = RawSet(scores[:, None], y, None, None, RawQueries(group=data.get_group()))
        _, rows = read_rows(raw, Reading("the scored set", widens=False), classify=False)
        ours = RankMetric(objectives.name_metric(metric, True), rows, NumPyBackend())
        factor, addend = objectives.find_adjustment(metric, data)
        return ours.score_once(scores[None]) * factor + addend

    def _get_type(self) -> str:
        return "ranker"

    def _read_set(  # type: ignore[override]
        self,
        X: Any,
        y: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
    ) -> DMatrix:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame) and "qid" in frame.columns:
            if qid is not None:
                raise ValueError("qid is both a column of X and an argument. Give only one.")
            X, qid = frame.drop("qid").to_native(), frame.get_column("qid").to_numpy()
        if y is None:  # predictions need no queries
            return super()._read_set(X, base_margin=base_margin)
        if group is None and qid is None:
            raise ValueError("A set has no queries. Either `group` or `qid` must give them.")
        return super()._read_set(X, y, weight, base_margin, group=group, qid=qid)

    def _measure(
        self, metric: Callable[..., float], predictions: np.ndarray, data: DMatrix
    ) -> float:
        """The mean over the queries. One of a single row cannot be out of order, and scores 1."""
        bounds, weights = data.get_uint_info("group_ptr")[1:-1], data.get_weight()
        queries = zip(
            np.split(data.get_label(), bounds), np.split(predictions, bounds), strict=True
        )
        scores = [metric(y, own) if len(y) > 1 else 1.0 for y, own in queries]
        return float(np.average(scores, weights=weights if len(weights) else None))
