"""What a fit needs in order to go on as if it had never been broken off."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.sets import RowSet
from tritonboost.data.sparse import check_dense_room
from tritonboost.data.table import row_blocks
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.sparse_evaluator import pack_float_trees, upload_rows, walks_sparse_rows
from tritonboost.model.trees import Trees
from tritonboost.model.vector_leaves import add_to_margins
from tritonboost.training.margins import starting_margins
from tritonboost.training.run import Run
from tritonboost.training.start import starting_ensemble
from tritonboost_kernels.records import Array


def first_round_of(run: Run) -> Run:
    """How the run would begin without its `init_model`."""
    return replace(
        run, start=starting_ensemble(None, run.data, run.task), evaluation_sets=(),
        parameters=replace(run.parameters, n_estimators=1),
    )  # fmt: skip


def begins_with(model: Ensemble, first: Ensemble) -> bool:
    """Whether `model` starts with the round in `first`.

    Fits are reproducible, so that shows the same rows and parameters.
    """
    trees = model.trees.between(0, model.trees_per_round)
    return np.array_equal(trees.value, first.trees.value) and np.array_equal(
        trees.gain, first.trees.gain
    )


def replay_margins(data: RowSet, model: Ensemble, backend: Backend) -> Iterator[Array]:
    """The held rows' margins after each of the model's rounds, always in the same array."""
    margins = starting_margins(data, replace(model, trees=Trees.empty()), (), backend)
    is_sparse = data.table.is_sparse and walks_sparse_rows(model)
    return (_replay_sparse if is_sparse else _replay_dense)(data, model, margins, backend)


def _replay_sparse(
    data: RowSet, model: Ensemble, margins: Array, backend: Backend
) -> Iterator[Array]:
    rows, forest = upload_rows(data.table.values, backend), pack_float_trees(model)
    forest = backend.upload_all(forest)
    for first in range(0, len(forest.depth), len(margins)):
        backend.ops.add_sparse_leaves(rows, forest, range(first, first + len(margins)), margins)
        yield margins


def _replay_dense(
    data: RowSet, model: Ensemble, margins: Array, backend: Backend
) -> Iterator[Array]:
    table, transformer, per_round = data.table.held, model.transformer, model.trees_per_round
    if data.table.is_sparse:
        cause = "to score the rounds of an init_model with derived features or vector leaves"
        check_dense_room(table.values.shape, 4 * len(table.values) * transformer.width, cause)
    tables = transformer.tables_on(backend)
    blocks = [
        (rows.start, transformer.inputs(table.take(rows), tables, backend))
        for rows in row_blocks(len(table.values), transformer.width)
    ]
    for first in range(0, model.n_rounds * per_round, per_round):
        one_round = replace(model, trees=model.trees.between(first, first + per_round))
        forest = backend.upload_all(one_round.forest)
        for first_row, block in blocks:
            add_to_margins(block, forest, first_row, margins, backend)
        yield margins
