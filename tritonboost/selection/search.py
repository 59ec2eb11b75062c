"""`SearchCV`: cross-validation of many sets of parameters, with all their fits at once."""

import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils.validation import check_is_fitted

from tritonboost.base_estimator import _Estimator
from tritonboost.data.queries import RawQueries
from tritonboost.data.raw import RawSet
from tritonboost.dataset import Dataset, given_set, make_dataset
from tritonboost.selection.candidates import list_candidates
from tritonboost.selection.folds import Fold
from tritonboost.selection.many import check_estimator
from tritonboost.selection.scoring import read_scoring, score_rows
from tritonboost.selection.trials import Trials
from tritonboost.training.progress import open_bar

_FITS_AT_ONCE = 512  # whose models are all in memory until they have been scored


class SearchCV(BaseSearchCV):
    """Cross-validates every candidate set of parameters, and refits the best on all rows.

    It takes the place of `GridSearchCV` and `RandomizedSearchCV`, and has their attributes. The
    table is read and binned once, and the fits train together, as in `fit_many`. `out_of_fold_`
    holds the best candidate's prediction for each row, from the folds that did not train on it.

    estimator: a TritonBoost estimator. If it stops early, each fold stops by its test rows, or by
        its `validation_fraction`, and the refit takes the mean of their best numbers of rounds.
    param_grid: a dict of lists or of scipy distributions, or a list of such dicts. Empty, it gives
        plain cross-validation.
    n_iter: how many candidates to draw. By default the whole grid is tried.
    cv, scoring, refit, return_train_score: as in scikit-learn. A ranker's folds hold whole queries,
        and its `scoring` may be a metric such as "ndcg@5".
    random_state: the seed of the draws.
    verbose: whether to show a progress bar. By default, in terminals and notebooks.
    """

    __metadata_request__fit = MappingProxyType({"groups": True})

    def __init__(
        self,
        estimator: Any,
        param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
        *,
        n_iter: int | None = None,
        cv: Any = 5,
        scoring: Any = None,
        refit: Any = True,
        return_train_score: bool = False,
        random_state: Any = 0,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.n_iter = n_iter
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.return_train_score = return_train_score
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any = None,
        groups: Any = None,
        *,
        sample_weight: Any = None,
        base_margin: Any = None,
        qid: Any = None,
        group: Any = None,
        group_weight: Any = None,
        pairs: Any = None,
        pair_weight: Any = None,
    ) -> Self:
        """Run the search. X may be a `Dataset`.

        `groups` goes to the splitter. The others are as in the estimator's `fit`, and
        `sample_weight` also weighs the scores.
        """
        check_estimator(self.estimator)
        scorers = read_scoring(self.scoring, self.estimator._ranks)
        if isinstance(scorers, dict):
            self._check_refit_for_multimetric(scorers)
        candidates = list_candidates(self.param_grid, self.n_iter, self.random_state)
        queries = RawQueries(qid, group, group_weight, pairs, pair_weight)
        has_queries = any(each is not None for each in vars(queries).values())
        if has_queries and not self.estimator._ranks:
            raise ValueError("Queries and pairs are for TritonBoostRanker. Did you mean groups?")
        raw = RawSet(X, y, sample_weight, base_margin, queries if self.estimator._ranks else None)
        trials = Trials(self.estimator, candidates, raw, self.cv, groups)
        results = self._score_candidates(trials, scorers)

        names = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
        found: dict[str, Any] = {"multimetric_": names != ["score"], "cv_results_": results}
        if found["multimetric_"]:
            self._check_refit_for_multimetric(names)
        if self.refit or not found["multimetric_"]:
            found |= self._take_best(trials, results, self.refit if names != ["score"] else "score")
        for name in [each for each in vars(self) if each.endswith("_")]:
            delattr(self, name)
        self.__dict__.update(found, scorer_=scorers, n_splits_=len(trials.splits))
        return self

    def score(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        base_margin: Any = None,
        qid: Any = None,
        group: Any = None,
        group_weight: Any = None,
    ) -> float:
        """The refitted estimator's score by `scoring`. The arguments are as in `fit`."""
        check_is_fitted(self, "best_estimator_")
        estimator = self.best_estimator_
        queries = RawQueries(qid, group, group_weight) if estimator._ranks else None
        data = given_set(RawSet(X, y, sample_weight, base_margin, queries))
        if not isinstance(data, Dataset):
            data = make_dataset(data, estimator._get_all_params() | {"device": "cpu"})
        scorer = self.scorer_[self.refit] if isinstance(self.scorer_, dict) else self.scorer_
        score = score_rows(scorer, estimator, data)
        return score[self.refit] if isinstance(score, Mapping) else score

    def get_metadata_routing(self) -> Any:
        """The arguments of `fit` are its own, as those of any estimator."""
        return self._get_metadata_request()

    def _score_candidates(self, trials: Trials, scorers: Any) -> dict[str, Any]:
        n_candidates, n_splits = len(trials.candidates), len(trials.splits)
        step, outcomes, n_rounds = max(_FITS_AT_ONCE // n_splits, 1), [], []
        bar = open_bar(n_candidates * n_splits, "fit", self.verbose)
        with nullcontext() if bar is None else bar:
            for first in range(0, n_candidates, step):
                chosen, start = range(n_candidates)[first : first + step], time.perf_counter()
                fitted = trials.train(chosen, bar)
                fit_time = (time.perf_counter() - start) / len(fitted)
                for estimator, fold in fitted:
                    outcomes.append({"fit_time": fit_time, **self._score(scorers, estimator, fold)})
                    n_rounds.append(estimator.params_["n_estimators"])
        more = {"mean_n_estimators": np.reshape(n_rounds, (n_candidates, n_splits)).mean(axis=1)}
        return self._format_results(trials.candidates, n_splits, outcomes, more)

    def _score(self, scorers: Any, estimator: _Estimator, fold: Fold) -> dict[str, Any]:
        start = time.perf_counter()
        try:
            outcome = {"test_scores": score_rows(scorers, estimator, fold.test)}
        except ValueError as error:
            error.add_note(f"In scoring the test rows of a fold, {fold.test}.")
            raise
        outcome["score_time"] = time.perf_counter() - start
        if self.return_train_score:
            outcome["train_scores"] = score_rows(scorers, estimator, fold.train)
        return outcome

    def _take_best(self, trials: Trials, results: dict[str, Any], name: str) -> dict[str, Any]:
        best = int(self._select_best_index(self.refit, name, results))
        found = {"best_index_": best, "best_params_": results["params"][best]}
        if not callable(self.refit):
            found["best_score_"] = results[f"mean_test_{name}"][best]
        found["out_of_fold_"] = trials.predict_out_of_fold(best)
        if self.refit:
            start = time.perf_counter()
            estimator = trials.refit(best, round(results["mean_n_estimators"][best]))
            found |= {"best_estimator_": estimator, "refit_time_": time.perf_counter() - start}
            if hasattr(estimator, "feature_names_in_"):
                found["feature_names_in_"] = estimator.feature_names_in_
        return found
