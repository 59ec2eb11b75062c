"""The folds of a cross-validation, as views of one Dataset, and the predictions out of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from tritonboost.base_estimator import _Estimator
from tritonboost.data.foreign import on_host
from tritonboost.data.raw import TRAINING_SET
from tritonboost.dataset import Dataset, fill_from_dataset

Split = tuple[np.ndarray, np.ndarray]  # the numbers of the training rows and of the test rows


class Fold(NamedTuple):
    """The views of one split."""

    train: Dataset
    test: Dataset
    watched: Dataset  # the test rows that early stopping can score

    @staticmethod
    def of(data: Dataset, split: Split, classify: bool) -> "Fold":
        """A class that training lacks has no probability, so its rows are not watched."""
        train, test = map(data.subset, split)
        if not classify:
            return Fold(train, test, test)
        known, tested = (each.select(TRAINING_SET, True).metadata for each in (train, test))
        assert known.classes is not None and tested.classes is not None
        is_known = np.isin(tested.classes, known.classes)[tested.targets[0].astype(np.intp)]
        return Fold(train, test, test if is_known.all() else test.view(test.number_rows(is_known)))


def split_rows(data: Dataset, cv: Any, groups: Any, classify: bool) -> list[Split]:
    """The splits of scikit-learn's `cv`. A query goes whole to where one of its rows went."""
    y, queries = _read_targets(data, classify), data.list_queries()
    if queries is not None and (cv is None or isinstance(cv, int | np.integer)):
        cv = GroupKFold(5 if cv is None else cv)
    splitter = check_cv(cv, y, classifier=classify)
    if groups is None and get_routing_for_object(splitter).consumes("split", ["groups"]):
        groups = queries
    splits = list(splitter.split(data.raw.take(data.raw.X), y, on_host(groups)))
    if not splits:
        raise ValueError("cv gives no splits.")
    if queries is None:
        return splits
    # Not the first row: in a shuffled table, those all lie at its start. The seed is one that no
    # splitter has, or the two orders would be related.
    shuffled = np.random.RandomState([0, 1]).permutation(len(queries))
    deciding = np.empty(queries.max() + 1, np.intp)
    deciding[queries[shuffled]] = shuffled

    def widen(rows: np.ndarray) -> np.ndarray:
        is_chosen = np.zeros(len(queries), bool)
        is_chosen[rows] = True
        return np.flatnonzero(is_chosen[deciding[queries]])

    return [(widen(train), widen(test)) for train, test in splits]


def predict_out_of_fold(
    estimators: Sequence[Any], folds: Sequence[Fold], splits: Sequence[Split], data: Dataset
) -> np.ndarray:
    """Each row's prediction by the folds that tested it: their mean, or NaN if there are none.

    For classifiers these are the probabilities of all of the Dataset's classes.
    """
    tests = [np.arange(len(data))[test] for _, test in splits]
    parts = [_predict(each, data, own.test) for each, own in zip(estimators, folds, strict=True)]
    sums, counts = np.zeros((len(data), *parts[0].shape[1:])), np.zeros(len(data))
    for test, predicted in zip(tests, parts, strict=True):
        sums[test] += predicted
        counts[test] += 1
    return (sums.T / np.where(counts > 0, counts, np.nan)).T


def _predict(estimator: _Estimator | Any, data: Dataset, rows: Dataset) -> np.ndarray:
    if not is_classifier(estimator):
        return on_host(estimator.predict(rows))
    metadata = data.select(TRAINING_SET, classify=True).metadata
    if metadata.is_multilabel:
        return on_host(estimator.predict_proba(rows))
    classes = metadata.classes
    assert classes is not None
    places = {label: place for place, label in enumerate(classes.tolist())}
    probabilities = np.zeros((len(rows), len(classes)))  # a fold may lack a rare class
    known = [places[each] for each in estimator.classes_.tolist()]
    probabilities[:, known] = on_host(estimator.predict_proba(rows))
    return probabilities


def _read_targets(data: Dataset, classify: bool) -> Any:
    data.select(TRAINING_SET, classify)  # whose errors are clearer than a splitter's
    return None if data.raw.y is None else fill_from_dataset(data, None, None)[0]
