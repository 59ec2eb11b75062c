"""From the arguments of `fit` to a run: read each set, unless a `Dataset` has done so already."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.backends.choice import choose_backend
from tritonboost.data.binning import Binning
from tritonboost.data.columns import Columns, read_declared
from tritonboost.data.raw import TRAINING_SET, RawSet
from tritonboost.data.sets import Reading, RowSet, StoredSet
from tritonboost.data.validation import choose_validation_rows
from tritonboost.data.zeros import find_sparse_columns
from tritonboost.dataset import Dataset, GivenSet, make_dataset
from tritonboost.defaults import LEAST_PILOT_ROWS, PilotResult, Precedent
from tritonboost.distributed.joining import join_workers
from tritonboost.distributed.workers import Workers
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.thresholds import columns_to_continue
from tritonboost.objectives.censoring import count_events
from tritonboost.objectives.classes import class_factors, weigh_classes
from tritonboost.parameters import PROPER_SHARE, check, check_parameters
from tritonboost.training.comparability import check_arguments, check_scales
from tritonboost.training.definition import define_run
from tritonboost.training.monitoring import Monitoring
from tritonboost.training.run import Run
from tritonboost.training.start import in_dialect_of

_PILOT_EVENTS = 100  # with fewer, the held-out rows may have none


class PlannedFit(NamedTuple):
    """A fit that has passed every check, and has only to be trained."""

    run: Run
    wishes: Monitoring
    backend: Backend
    given: Mapping[str, Any]  # the estimator's parameters
    training: GivenSet
    data: RowSet  # the training rows, before the loss has centred them
    has_pilot: bool  # whether `run` is only provisional, until `pilot.run_pilots` has redefined it
    redefine: Callable[[PilotResult], Run]


def find_workers(X: Any, process_group: Any, device: object) -> Workers:
    """The workers of a fit on X. Those of a Dataset are the ones that made it."""
    if not isinstance(X, Dataset):
        return join_workers(process_group, device)
    if process_group not in (None, X.workers.process_group):
        raise ValueError("The Dataset must be made with the estimator's process_group.")
    return X.workers


def plan_fit(
    given: Mapping[str, Any],
    sets: Sequence[GivenSet],
    wishes: Monitoring,
    earlier: Ensemble | None,
    classify: bool,
    workers: Workers,
    precedent: Precedent | None = None,
) -> PlannedFit:
    """The run that an estimator's parameters ask for, and the backend to train it on.

    `sets` are the training set and then the evaluation sets. `earlier` is the `init_model`.
    """
    training, *watched = sets
    with workers.together():
        given = {**given, **check_parameters(given)}
        if isinstance(training, Dataset):
            _check_declared(given, training.table.columns)
            given["max_bin"] = given["max_bin"] or training.reading.binning.max_bin
        if (fraction := given["validation_fraction"]) is not None:
            fraction = check("validation_fraction", fraction, PROPER_SHARE)
        check_arguments(_raw(training), list(map(_raw, watched)))
    workers.agree({
        "the estimator": "ranker" if _raw(training).queries else "classifier" * classify,
        "the length of eval_set": len(watched),
        "which sets are Datasets": [isinstance(each, Dataset) for each in sets],
        "init_model": earlier and (earlier.n_rounds, earlier.columns),
        "class_weight": given["class_weight"],
        "validation_fraction": fraction,
    })  # fmt: skip
    wishes = workers.share_monitoring(wishes)
    if fraction and wishes.stopping and not watched:
        training, *watched = _hold_out(training, fraction, given, classify)

    reader = _SetReader(earlier, classify, workers)
    data = reader.read_training(training, given)
    evaluated = [
        reader.read_evaluated(each, f"validation_{index}", data)
        for index, each in enumerate(watched)
    ]
    check_scales(data.table, [each.table for each in evaluated])
    precedent = precedent or Precedent.of(check_parameters(given), data.metadata.n_rows)
    sparse_columns = find_sparse_columns(_raw(training).X)

    def define(pilot: PilotResult | None) -> Run:
        with workers.together():
            run = define_run(given, data, evaluated, earlier, precedent._replace(pilot=pilot))
        start = replace(run.start, sparse_columns=sparse_columns)
        return workers.share_run(replace(run, start=start))

    run = define(None)
    with workers.together():
        backend = _choose_backend(given["device"] or "auto", training, data)
        if given["ops"] is not None:
            backend.use_variants(given["ops"])
    backend.collectives = workers.collectives
    has_pilot = precedent.allows_pilot and _gains_by_pilot(run)
    workers.agree({"whether the trees are the default": has_pilot})
    return PlannedFit(run, wishes, backend, given, training, data, has_pilot, define)


def _gains_by_pilot(run: Run) -> bool:
    """A function as objective may know the rows by their places, so it cannot serve a part."""
    return (
        run.parameters.grow_policy == "symmetric"
        and run.data.metadata.n_rows >= LEAST_PILOT_ROWS
        and run.data.metadata.grouping is None
        and run.task.function is None
        and not (run.task.objective.is_censored and count_events(run.data.metadata) < _PILOT_EVENTS)
    )


def _hold_out(
    training: GivenSet, fraction: float, given: Mapping[str, Any], classify: bool
) -> tuple[Dataset, Dataset]:
    """The rows to train on, and those to stop by."""
    data = training if isinstance(training, Dataset) else make_dataset(training, given)
    metadata = data.select(TRAINING_SET, classify).metadata
    is_held = choose_validation_rows(metadata, fraction, given["random_state"] or 0)
    return data.view(data.number_rows(~is_held)), data.view(data.number_rows(is_held))


def warn_of_unused_ops(backend: Backend) -> None:
    """After a fit: a variant that never ran would otherwise seem to have passed its check."""
    for name in backend.variants.list_unused() if backend.variants else ():
        warnings.warn(f"This fit never called ops[{name!r}].", stacklevel=5)


class _SetReader:
    """Reads the sets of one fit, so that they match each other and any earlier model."""

    def __init__(self, earlier: Ensemble | None, classify: bool, workers: Workers) -> None:
        self._earlier, self._classify, self._workers = earlier, classify, workers

    def read_training(self, given: GivenSet, parameters: Mapping[str, Any]) -> RowSet:
        earlier = self._earlier
        if isinstance(given, Dataset):
            reading = given.reading
        else:
            reading = Reading(declared=parameters, binning=Binning.of(parameters))
        reading = replace(reading, columns=columns_to_continue(earlier) if earlier else None)
        stored = self._store(given, reading)
        data = stored.select(TRAINING_SET, self._classify, earlier.classes if earlier else None)
        if parameters["class_weight"] is None:
            return data

        factors = class_factors(parameters["class_weight"], data.metadata)
        if not factors.all():  # rows of weight zero must be gone before the columns are judged
            rows = stored.number_rows(factors[data.metadata.targets[0].astype(np.intp)] > 0)
            stored = self._store(replace(_raw(given), rows=rows), reading)
            data = stored.select(TRAINING_SET, self._classify, data.metadata.classes)
        # The cuts follow these weights, so they are chosen anew, from these rows alone.
        metadata = weigh_classes(data.metadata, factors)
        return RowSet(data.table.with_weights(metadata.weights), metadata)

    def read_evaluated(self, given: GivenSet, name: str, training: RowSet) -> RowSet:
        stored = self._store(given, Reading(name, training.table.columns, widens=False))
        return stored.select(name, self._classify, training.metadata.classes)

    def _store(self, given: GivenSet, reading: Reading) -> StoredSet:
        if isinstance(given, Dataset) and self._serves(given, reading):
            return given
        with self._workers.together():
            raw = in_dialect_of(self._earlier, _raw(given))
        return StoredSet(raw, reading, self._workers.check_set(raw, reading))

    def _serves(self, data: Dataset, reading: Reading) -> bool:
        """Whether a Dataset has read X as `reading` would."""
        own, wanted = data.table.columns, reading.columns
        if wanted is None:
            return True
        has_dialect = self._earlier is not None and any(self._earlier.features.dialect)
        is_of_group = data.workers.process_group is self._workers.process_group
        if has_dialect or own != wanted or not is_of_group:
            return False
        if own.breaks is wanted.breaks or not reading.widens:
            return own.breaks is wanted.breaks
        # An earlier model keeps only some of the breaks that it was trained with.
        ours, theirs = own.breaks or {}, wanted.breaks or {}
        return ours.keys() == theirs.keys() and all(
            ours[each].unit == breaks.unit and np.isin(breaks.values, ours[each].values).all()
            for each, breaks in theirs.items()
        )


def _raw(given: GivenSet) -> RawSet:
    return given.raw if isinstance(given, Dataset) else given


def _check_declared(parameters: Mapping[str, Any], columns: Columns) -> None:
    for column, kind in read_declared(parameters, columns).items():
        if columns.kinds is None or columns.kinds[column] != kind:
            raise ValueError(
                f"Column {columns.label(column)!r} is no {kind} in the Dataset. Declare it when "
                "the Dataset is made."
            )


def _choose_backend(device: str, training: GivenSet, data: RowSet) -> Backend:
    """Where the choice is left open, a fit goes to its Dataset's device, or to its table's."""
    if isinstance(training, Dataset):
        is_open = device == "auto" or (device == "cuda" and training.device.startswith("cuda"))
        device = training.device if is_open else device
    return choose_backend(device, data.table.origin.values)
