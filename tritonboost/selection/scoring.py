"""Scores of fitted estimators on a fold's rows, by scikit-learn's `scoring` or a ranking metric."""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from typing import Any

from sklearn.metrics import get_scorer

from tritonboost.dataset import Dataset, fill_from_dataset
from tritonboost.objectives.ranking_metrics import is_rank_metric
from tritonboost.ranker import TritonBoostRanker

Scorer = Callable[..., Any]  # (estimator, X, y), and higher is better


def read_scoring(scoring: Any, ranks: bool) -> Scorer | dict[str, Scorer]:
    """One scorer, or for a list or a dict of them, each by its name."""
    if isinstance(scoring, list | tuple | set):
        if not scoring or not all(isinstance(each, str) for each in scoring):
            raise ValueError("A list in scoring must hold names. Give functions in a dict.")
        scoring = {name: name for name in scoring}
    if isinstance(scoring, Mapping):
        return {name: _read_scorer(each, ranks) for name, each in scoring.items()}
    return _read_scorer(scoring, ranks)


def score_rows(scorers: Scorer | Mapping[str, Scorer], estimator: Any, data: Dataset) -> Any:
    """A number, or one for each name. A scorer gets those of the rows' arguments that it takes."""
    if isinstance(scorers, Mapping):
        return {name: score_rows(each, estimator, data) for name, each in scorers.items()}
    if getattr(scorers, "func", scorers) in (_score_as_own, _score_ranks):
        return scorers(estimator, data)
    y, weights = fill_from_dataset(data, None, None)
    metric, raw = getattr(scorers, "_score_func", None), data.raw
    taken = signature(metric or scorers).parameters
    more = {"sample_weight": weights} if metric is None and "kwargs" in taken else {}
    by_row = {"sample_weight": weights}
    if metric is None:
        qid = None if raw.queries is None else raw.take(raw.queries.qid)
        by_row["qid"] = data.list_queries() if qid is None else qid
        by_row["base_margin"] = raw.take(raw.base_margin)
    more |= {name: own for name, own in by_row.items() if name in taken}
    # scikit-learn's scorers only hand X on to `predict`. A user's function may look into it, but
    # only the Dataset would bring its base margin there.
    needs_view = raw.base_margin is not None and "base_margin" not in taken
    X = data if metric or needs_view else raw.take(raw.X)
    return scorers(estimator, X, y, **{name: own for name, own in more.items() if own is not None})


def _read_scorer(given: Any, ranks: bool) -> Scorer:
    if given is None:
        return _score_as_own
    if ranks and isinstance(given, str) and is_rank_metric(given):
        return partial(_score_ranks, given)
    return get_scorer(given)


def _score_as_own(estimator: Any, X: Any, y: Any = None, **more: Any) -> float:
    return estimator.score(X, y, **more)


def _score_ranks(name: str, ranker: TritonBoostRanker, X: Any, y: Any = None, **more: Any) -> float:
    data = X if isinstance(X, Dataset) else Dataset(X, y, **more, device="cpu")
    return ranker._measure(data, name)
