"""The fits of a search: every candidate on every fold, and the best on all rows."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from tritonboost.backends.threads import training_threads
from tritonboost.base_estimator import _Estimator
from tritonboost.callback import EarlyStopping
from tritonboost.data.columns import DECLARING
from tritonboost.data.raw import TRAINING_SET, RawSet
from tritonboost.dataset import Dataset, given_set, make_dataset
from tritonboost.fitting import PlannedFit
from tritonboost.model.ensemble import pack_together
from tritonboost.parameters import check_parameters
from tritonboost.selection.candidates import set_precedent
from tritonboost.selection.folds import Fold, predict_out_of_fold, split_rows
from tritonboost.selection.many import plan_on_dataset, train_planned

_KEPT_AS_SET = "device", "process_group", "verbose"


class Trials:
    """Plans all of a search's fits when it is made, so that any error comes before training."""

    def __init__(
        self,
        estimator: _Estimator,
        candidates: Sequence[Mapping[str, Any]],
        raw: RawSet,
        cv: Any,
        groups: Any,
    ) -> None:
        self.candidates = candidates
        self._estimators = [clone(estimator).set_params(**each) for each in candidates]
        for each in self._estimators:  # a generator is drawn from once, as in a single fit
            each.random_state = check_parameters({"random_state": each.random_state}).get(
                "random_state"
            )
        self._data = _read_datasets(self._estimators, raw)
        classify, whole = is_classifier(estimator), self._data[0]
        self.splits = split_rows(whole, cv, groups, classify)
        self._folds = {
            data: [Fold.of(data, each, classify) for each in self.splits]
            for data in dict.fromkeys(self._data)
        }
        given = (each._get_all_params() for each in (clone(estimator), *self._estimators))
        own, *others = map(check_parameters, given)
        n_rows = whole.select(TRAINING_SET, classify).metadata.n_rows
        self._precedent = set_precedent(own, others, n_rows)
        self._fits = [self._plan(each) for each in range(len(candidates))]
        self._latest: dict[int, list[_Estimator]] = {}

    def train(self, chosen: Sequence[int], bar: Any = None) -> list[tuple[_Estimator, Fold]]:
        """Fit these candidates together. Returns each one's estimators, fold by fold."""
        self._latest = {
            each: [copy(self._estimators[each]) for _ in self.splits] for each in chosen
        }
        estimators = [each for own in self._latest.values() for each in own]
        train_planned(estimators, [fit for each in chosen for fit in self._fits[each]], bar)
        with training_threads(estimators[0].n_jobs):
            pack_together([each.model_._ensemble for each in estimators])
        folds = [fold for each in chosen for fold in self._folds[self._data[each]]]
        return list(zip(estimators, folds, strict=True))

    def predict_out_of_fold(self, candidate: int) -> np.ndarray:
        """A candidate's predictions for the rows that its folds did not train on."""
        if candidate not in self._latest:
            self._fits[candidate] = self._plan(candidate)  # with callbacks that have seen nothing
            self.train([candidate])
        data = self._data[candidate]
        return predict_out_of_fold(self._latest[candidate], self._folds[data], self.splits, data)

    def refit(self, candidate: int, n_rounds: int) -> _Estimator:
        """Fit a candidate to all rows for so many rounds, and set all its parameters as used."""
        estimator = clone(self._estimators[candidate])
        estimator.set_params(
            n_estimators=n_rounds,
            early_stopping_rounds=None,
            callbacks=[
                each for each in _callbacks(estimator) if not isinstance(each, EarlyStopping)
            ],
        )
        fit = plan_on_dataset(estimator, self._data[candidate], None, self._precedent)
        train_planned([estimator], [fit], None)
        # A clone of it would otherwise choose its defaults without the search's precedent.
        used = {name: own for name, own in estimator.params_.items() if name not in _KEPT_AS_SET}
        vars(estimator).update(used)
        return estimator

    def _plan(self, candidate: int) -> list[PlannedFit]:
        estimator = self._estimators[candidate]
        rules = (each for each in _callbacks(estimator) if isinstance(each, EarlyStopping))
        stops = bool(estimator.early_stopping_rounds or any(rules))
        watches = stops and estimator.validation_fraction is None
        fits = []
        try:
            for train, _, watched in self._folds[self._data[candidate]]:
                own = clone(estimator) if estimator.callbacks else estimator  # they may keep state
                fits.append(
                    plan_on_dataset(own, train, watched if watches else None, self._precedent)
                )
        except (TypeError, ValueError) as error:
            error.add_note(f"In fold {len(fits)} of the candidate {self.candidates[candidate]}.")
            raise
        return fits


def _read_datasets(estimators: Sequence[_Estimator], raw: RawSet) -> list[Dataset]:
    """Each candidate's Dataset. They have the same, unless they declare the columns differently."""
    if isinstance(given := given_set(raw), Dataset):
        return [given] * len(estimators)
    datasets: dict[str, Dataset] = {}
    keys = [repr([getattr(each, name) for name in DECLARING]) for each in estimators]
    for key, estimator in zip(keys, estimators, strict=True):
        if key not in datasets:
            datasets[key] = make_dataset(raw, estimator._get_all_params())
    return [datasets[key] for key in keys]


def _callbacks(estimator: _Estimator) -> Sequence[Any]:
    return estimator.callbacks if isinstance(estimator.callbacks, list | tuple) else ()
