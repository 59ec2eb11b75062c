"""Finish the features before any tree grows: categories, text and vectors become numbers."""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from tritonboost.backends.base import Backend
from tritonboost.data.batches.values import StreamedValues
from tritonboost.data.matrix import FeatureMatrix
from tritonboost.data.sets import RowSet
from tritonboost.data.stored import StoredTable
from tritonboost.data.zeros import fill_with_zeros
from tritonboost.features.counting import key_bytes
from tritonboost.features.derived import Key
from tritonboost.features.fitting import Feature, FittedFeatures
from tritonboost.features.numbering import DerivedNumbering, Numbering
from tritonboost.training.combination_search import constrain_features, find_combinations
from tritonboost.training.margins import Inputs, plain_inputs, starting_margins
from tritonboost.training.run import PreparedRun, PreparedSet, Run

_TYPICAL_COMBINATIONS = 32
# These shape the trees alone. Features, bins and starting margins do not depend on them.
TREE_PARAMETERS = (
    "n_estimators", "learning_rate", "max_depth", "max_leaves", "grow_policy", "reg_lambda",
    "reg_alpha", "gamma", "min_child_weight", "subsample", "colsample_bytree", "colsample_bylevel",
    "colsample_bynode", "leaf_estimation_iterations", "set_by_user", "has_default_trees",
)  # fmt: skip


def prepare_all(runs: Sequence[Run], backend: Backend) -> Iterator[PreparedRun]:
    """For each run in turn, the features that its trees will grow on, and its starting margins.

    Where runs share launches, as many search for combinations together as fit into `batch_bytes`.
    """
    waiting = deque(runs)
    while waiting:
        if not _needed_bytes(waiting[0]):
            yield _prepare_numbers(waiting.popleft(), backend)
            continue
        batch = [waiting.popleft()]
        n_bytes, room = _needed_bytes(batch[0]), backend.batch_bytes * backend.stacks_runs
        while waiting and 0 < (more := _needed_bytes(waiting[0])) <= room - n_bytes:
            batch.append(waiting.popleft())
            n_bytes += more
        with backend.running(n_bytes):
            prepared = deque(_prepare_derived(batch, backend))
        while prepared:
            yield prepared.popleft()  # so that its memory goes when its turn ends


def preparation_key(run: Run) -> Hashable:
    """Runs with equal keys may share one result of `prepare_all`, each with its own `run` in it."""
    if run.start.n_rounds:
        return object()
    unread = dict.fromkeys(TREE_PARAMETERS)
    if run.data.table.columns.kinds is None and not run.pairs:
        unread["random_state"] = None
    parameters = vars(run.parameters) | unread
    parameters |= {"monotone_constraints": None, "interaction_constraints": None}  # see below
    return (
        tuple(each.table for each in (run.data, *run.evaluation_sets)),
        (run.task.name, run.task.function and id(run.task.function), run.task.positive),
        (run.data.metadata.classes is None, run.pairs),
        tuple(parameters.values()),
        tuple(each.tobytes() for each in run.constraints),
    )


def _prepare_numbers(run: Run, backend: Backend) -> PreparedRun:
    def finish(data: RowSet) -> PreparedSet:
        inputs = plain_inputs(data.table, backend)
        margins = partial(starting_margins, data, run.start, inputs, backend)
        return PreparedSet(FeatureMatrix([data.table]), data.metadata, margins)

    evaluated = [finish(_with_zeros(each, run.data.table)) for each in run.evaluation_sets]
    numbering = Numbering(run.start.features)
    return PreparedRun(run, finish(run.data), evaluated, run.constraints, numbering)


def _needed_bytes(run: Run) -> int:
    """Roughly what the derived features take, or 0 if there are none."""
    n_rows, n_outputs, columns = (
        run.data.metadata.n_rows,
        run.task.n_outputs,
        run.data.table.columns,
    )
    if columns.kinds is None and not (run.start.features.derived or run.pairs):
        return 0
    n_levels = (columns.count + _TYPICAL_COMBINATIONS) * (1 + 2 * n_outputs)
    return key_bytes(n_rows, n_outputs) + 3 * n_rows * n_levels


def _prepare_derived(runs: Sequence[Run], backend: Backend) -> list[PreparedRun]:
    """Fit the derived features, choose the combinations, and compute them all for every set."""
    fitted = [
        FittedFeatures(run.data, run.task, run.start.features, run.parameters, backend, run.pairs)
        for run in runs
    ]
    combinations = find_combinations(runs, fitted, backend)
    return [_finish(*each, backend) for each in zip(runs, fitted, combinations, strict=True)]


def _finish(
    run: Run, fitted: FittedFeatures, combinations: Sequence[Key], backend: Backend
) -> PreparedRun:
    start, is_exact = run.start, run.parameters.tree_method == "exact"
    watched = [_with_zeros(each, run.data.table) for each in run.evaluation_sets]
    matched = list(map(fitted.match, watched))
    features: Sequence[Feature] = fitted.list_features(combinations)
    if is_exact or run.has_vector_leaves:  # one sorted table, or one tree, serves all outputs
        features = [(each,) for feature in features for each in feature]

    def finish(data: RowSet, matrix: FeatureMatrix, inputs: Inputs) -> PreparedSet:
        matrix = matrix.as_floats(backend) if is_exact else matrix
        if not start.n_rounds:
            intercept = partial(starting_margins, data, start, (), backend)
            return PreparedSet(matrix, data.metadata, intercept)
        margins = starting_margins(data, start, inputs, backend)  # now, so that `fitted` can go
        return PreparedSet(matrix, data.metadata, lambda: margins)

    training = finish(
        run.data, fitted.training_matrix(features), fitted.training_inputs(start.transformer)
    )
    evaluated = [
        finish(
            data,
            fitted.evaluation_matrix(data.table, own, features),
            fitted.inputs(own, start.transformer),
        )
        for data, own in zip(watched, matched, strict=True)
    ]
    numbering = DerivedNumbering(
        run.data.table.columns.count, run.task.n_outputs, start.features, features, fitted.codes
    )
    constraints = constrain_features(run.constraints, features)
    return PreparedRun(run, training, evaluated, constraints, numbering)


def _with_zeros(data: RowSet, training: StoredTable) -> RowSet:
    """An evaluation set with 0 for NaN, in the columns where the model will take it so."""
    if data.table.origin is training.origin or not training.zero_columns:
        return data
    if isinstance(values := data.table.values, StreamedValues):
        values = replace(values, zeroed=training.zero_columns)
    else:
        values = fill_with_zeros(data.table.held, training.zero_columns)
    return data._replace(table=data.table.with_values(values))
