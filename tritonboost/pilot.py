"""Pilots: quick fits on held-out rows, which choose a default fit's trees and rounds.

A pilot reads only the training rows, so a fit keeps its result with any number of rounds, any
evaluation set or seed, and when it is resumed. `docs/defaults.md` states the rule.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.callback import EarlyStopping
from tritonboost.data.sets import RowSet
from tritonboost.data.stored import StoredTable, TableView
from tritonboost.data.validation import choose_pilot_rows
from tritonboost.defaults import LEAST_PILOT_ROWS, PilotResult, Precedent, choose_stretch
from tritonboost.features.fitting import code_categories
from tritonboost.features.transform import encode_categories
from tritonboost.features.units import find_units
from tritonboost.fitting import PlannedFit
from tritonboost.parameters import find_unread_settings
from tritonboost.training.definition import count_sharers, define_run
from tritonboost.training.loop import train
from tritonboost.training.monitoring import Monitoring
from tritonboost.training.preparation import TREE_PARAMETERS, preparation_key
from tritonboost.training.run import Run

_ROUNDS, _PATIENCE = 200, 20
_SYMMETRIC_RATE, _DEEP_RATE = 0.3, 0.2
_STILL_LEARNING = 100  # a symmetric pilot whose best round is later may lack depth
_CLEAR_WIN = 0.03  # deep trees must save this share of the loss, since a pilot is noisy
_UNREAD = dict.fromkeys([*TREE_PARAMETERS, "forest_size", "eval_metric"])

Split = tuple[RowSet, RowSet]  # the rows to train on, and those to stop by


def run_pilots(fits: Sequence[PlannedFit]) -> list[PlannedFit]:
    """The fits, each with what its pilot found if it has one. They must share a backend."""
    backend, splits = fits[0].backend, dict[StoredTable, Split | None]()
    piloted: dict[int, tuple[PlannedFit, Split]] = {}
    for place, fit in enumerate(fits):
        if fit.has_pilot:
            if fit.data.table not in splits:
                splits[fit.data.table] = _split(fit.data, backend)
            if split := splits[fit.data.table]:
                piloted[place] = fit, split

    symmetric = _train_pilots(piloted, backend, is_deep=False)
    learning = {
        place: piloted[place]
        for place, losses in symmetric.items()
        if len(losses) > _STILL_LEARNING * _stretch(fits[place])
    }
    deep, settled = _train_pilots(learning, backend, is_deep=True), list(fits)
    for place, losses in symmetric.items():
        found = PilotResult(False, len(losses) * _SYMMETRIC_RATE)
        if place in deep and _wins_clearly(deep[place][-1], losses, fits[place].run):
            found = PilotResult(True, len(deep[place]) * _DEEP_RATE)
        settled[place] = fits[place]._replace(run=fits[place].redefine(found))
    return settled


def _wins_clearly(loss: float, others: list[float], run: Run) -> bool:
    # Under a log link the loss has no natural zero, so the share is one of the gain so far.
    size = others[0] - others[-1] if run.task.objective.link == "exponent" else others[-1]
    return loss < others[-1] - _CLEAR_WIN * size


def _split(data: RowSet, backend: Backend) -> Split | None:
    """Hold out a fifth of the rows, with their copies. None if too few rows are distinct."""
    labels = data.table.labels
    codes = code_categories(labels)
    most_labels = max(map(len, codes.values()), default=0)
    with backend.running(32 * data.metadata.n_rows):
        coded = backend.upload(encode_categories(labels, codes))
        units = find_units(data, coded, most_labels, backend)
    if units.size < LEAST_PILOT_ROWS:
        return None
    is_held = choose_pilot_rows(data.metadata, units.of_rows)
    kept, held = (
        RowSet(TableView(data.table, rows), data.metadata.take(rows))
        for rows in map(np.flatnonzero, (~is_held, is_held))
    )
    return kept, held


def _train_pilots(
    pilots: dict[int, tuple[PlannedFit, Split]], backend: Backend, is_deep: bool
) -> dict[int, list[float]]:
    """Each pilot's held-out losses, up to its best round. Equal pilots train only once."""
    keys, runs = {}, dict[Hashable, Run]()
    for place, (fit, split) in pilots.items():
        run = _define_pilot(fit, split, is_deep)
        keys[place] = preparation_key(run)
        runs.setdefault(keys[place], run)
    results = train(
        list(runs.values()), [Monitoring(EarlyStopping(_PATIENCE))] * len(runs), backend
    )
    losses = {}
    for key, (ensemble, scores) in zip(runs, results, strict=True):
        [[own]] = (each.values() for each in scores.values())
        losses[key] = own[: len(ensemble.default_rounds)]
    return {place: losses[key] for place, key in keys.items()}


def _stretch(fit: PlannedFit) -> float:
    return choose_stretch(count_sharers(fit.data.metadata)) if fit.run.has_vector_leaves else 1


def _define_pilot(fit: PlannedFit, split: Split, is_deep: bool) -> Run:
    kept, held = split
    rate = _DEEP_RATE if is_deep else _SYMMETRIC_RATE
    n_rounds = round(_ROUNDS * _stretch(fit))
    own: dict[str, Any] = {"n_estimators": n_rounds, "learning_rate": rate, "random_state": 0}
    precedent = Precedent(True, kept.metadata.n_rows, pilot=PilotResult(is_deep, n_rounds * rate))
    own |= dict.fromkeys(find_unread_settings(fit.run.task.name, ()))  # they serve only metrics
    if (classes := kept.metadata.classes) is not None and fit.run.parameters.scale_pos_weight != 1:
        own["pos_label"] = classes[fit.run.task.positive]  # fewer rows might leave it open
    run = define_run({**fit.given, **_UNREAD, **own}, kept, [held], None, precedent)
    # It must stop by the loss that it lowers, and metrics leave `scale_pos_weight` out.
    [held] = run.evaluation_sets
    held = held._replace(metadata=run.task.weighted_for_gradients(held.metadata))
    return replace(run, evaluation_sets=[held], choose_grower=fit.run.choose_grower)
