"""Fit the members to their folds, weigh them, and join them."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tritonboost.callback import EarlyStopping
from tritonboost.data.foreign import on_host
from tritonboost.data.raw import TRAINING_SET
from tritonboost.data.validation import assign_folds
from tritonboost.dataset import Dataset, GivenSet, make_dataset
from tritonboost.defaults import Precedent
from tritonboost.features.derived import Features
from tritonboost.features.fitting import code_categories
from tritonboost.fitting import PlannedFit, plan_fit
from tritonboost.model.blending import blend_ensembles
from tritonboost.model.ensemble import Ensemble, pack_together
from tritonboost.model.importance import feature_importances
from tritonboost.model.model import Model
from tritonboost.model.thresholds import with_breaks
from tritonboost.parameters import check_parameters
from tritonboost.preset.portfolio import (
    Member,
    choose_effort,
    choose_pairs,
    choose_patience,
    list_members,
)
from tritonboost.preset.weighing import HeldOutScore, weigh_members
from tritonboost.training.loop import train
from tritonboost.training.monitoring import Monitoring, check_monitoring
from tritonboost.training.progress import count_fits, open_bar

_FEW_ROWS = 10_000  # a size for which the rule's penalties are those of symmetric trees


class Blend(NamedTuple):
    """What `fit_blend` leaves."""

    ensemble: Ensemble
    score: float  # out of fold
    members: list[dict[str, Any]]  # each one's parameters, weight and own score
    fit: PlannedFit  # any one of them


def fit_blend(
    given: Mapping[str, Any], training: GivenSet, wishes: Monitoring, classify: bool
) -> Blend:
    """Train the preset "best", for an estimator's `given` parameters."""
    chosen = check_parameters(given)
    given = {**given, **chosen, "validation_fraction": None}
    data = training if isinstance(training, Dataset) else make_dataset(training, given)
    folds = _Folds(given, data, wishes, classify)
    members = list_members(chosen, folds.n_rows)
    plain = [each for each in members if not each.has_arithmetic]
    paired = [each for each in members if each.has_arithmetic]

    bar = open_bar(len(members) * len(folds.views), "fit", wishes.verbose)
    with nullcontext() if bar is None else bar:
        fitted = folds.train(plain, (), bar)
        gains = sum(feature_importances(each, "total_gain") for own in fitted for each in own)
        pairs = choose_pairs(np.asarray(gains), data.table.columns, folds.whole.run.constraints)
        members = plain + [each._replace(has_arithmetic=bool(pairs)) for each in paired]
        fitted += folds.train(paired, pairs, bar)

    score, margins = HeldOutScore(folds.whole.run), list(map(folds.predict, fitted))
    weights = weigh_members(margins, lambda raw: score.sign * score(raw))
    kept = [
        (each, weight / len(own))
        for own, weight in zip(fitted, weights, strict=True)
        for each in own
    ]
    ensemble = blend_ensembles([each for each in kept if each[1]])
    described = [
        {**parameters, "arithmetic": has_arithmetic, "weight": float(weight), "score": score(raw)}
        for (parameters, has_arithmetic), weight, raw in zip(members, weights, margins, strict=True)
    ]
    blended = np.average(margins, axis=0, weights=weights)
    return Blend(ensemble, score(blended), described, folds.whole)


class _Folds:
    """The folds of one Dataset, on which every member trains and is tested."""

    def __init__(
        self, given: Mapping[str, Any], data: Dataset, wishes: Monitoring, classify: bool
    ) -> None:
        self._given, self._data, self._wishes, self._classify = given, data, wishes, classify
        table, metadata = data.select(TRAINING_SET, classify)
        self.n_rows, (n_folds, n_tested, _) = metadata.n_rows, choose_effort(metadata.n_rows)
        fold = assign_folds(metadata, n_folds, given["random_state"] or 0)
        is_tested = (fold >= 0) & (fold < n_tested)
        self._fold_of_tested = fold[is_tested]
        self.views = [
            (self._view(fold != each), self._view(fold == each))
            for each in range(self._fold_of_tested.max() + 1)
        ]
        # One model can hold all folds' statistics only if they code the labels alike.
        self._features = Features(codes=code_categories(table.labels))
        # This fit never runs. It checks the parameters, and its metric scores all tested rows.
        whole = list_members(check_parameters(given), self.n_rows)[0]
        self.whole = self._plan(whole, data, self._view(is_tested))
        check_monitoring(self.whole.run, self.whole.wishes, self.whole.backend)

    def train(
        self, members: Sequence[Member], pairs: Sequence[tuple[int, int]], bar: Any
    ) -> list[list[Ensemble]]:
        """Each member's model for each fold, cut at its best round."""
        fits = [self._plan(each, *views) for each in members for views in self.views]
        runs = [
            replace(run, start=replace(run.start, features=self._features), pairs=tuple(pairs))
            for run, *_ in fits
        ]
        advance = count_fits(bar, len(runs), sum(each.parameters.n_estimators for each in runs))
        results = train(runs, [each.wishes for each in fits], self.whole.backend, advance)
        breaks, models = self._data.table.columns.breaks, []
        for model, _ in results:
            model = model.between(0, len(model.default_rounds))
            models.append(model if model.columns.breaks is breaks else with_breaks(model, breaks))
        pack_together(models)
        size = len(self.views)
        return [models[first : first + size] for first in range(0, len(models), size)]

    def predict(self, models: Sequence[Ensemble]) -> np.ndarray:
        """A member's raw predictions for the tested rows: float64 (outputs, rows)."""
        device = "cpu" if self.whole.backend.name == "interpreter" else self.whole.backend.name
        raw = np.empty((len(models[0].bias), len(self._fold_of_tested)))
        for fold, (model, (_, test)) in enumerate(zip(models, self.views, strict=True)):
            own = on_host(Model(model).predict(test, output="raw", device=device))
            raw[:, self._fold_of_tested == fold] = own.reshape(len(own), -1).T
        return raw

    def _view(self, is_chosen: np.ndarray) -> Dataset:
        return self._data.view(self._data.number_rows(is_chosen))

    def _plan(self, member: Member, rows: Dataset, test: Dataset) -> PlannedFit:
        rule = self._wishes.stopping or EarlyStopping(choose_patience(member))
        precedent = Precedent(member.parameters["grow_policy"] == "symmetric", _FEW_ROWS)
        return plan_fit(
            {**self._given, **member.parameters}, [rows, test], Monitoring(rule), None,
            self._classify, self._data.workers, precedent,
        )  # fmt: skip
