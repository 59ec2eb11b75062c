"""For each op: a use that calls it, and the bytes that it cannot avoid reading and writing."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

from bench.ops import in_torch
from bench.ops.uses import Call, Use, fit_given_pairs, fit_scattered, resume, serve
from bench.twins import list_arrays
from tritonboost_kernels.records import N_BINS

Measure = Callable[[Call], int]


class Case(NamedTuple):
    use: Use
    n_bytes: Measure | None = None  # None for an op on a few nodes, whose time is all latency
    in_torch: Callable[[Call], Any] | None = None
    result: Callable[[Call], Any] | None = None  # the reference's, to check `in_torch` by
    skip: int = 0  # earlier calls of the op


def whole(*paths: str) -> Measure:
    """The arrays at these paths, each moved once."""
    return lambda call: sum(
        array.nbytes for path in paths for _, array in list_arrays(attrgetter(path)(call))
    )


def _binned(call: Call) -> int:
    return call.features.nbytes + 2 * call.features.size


def _rounded(call: Call) -> int:
    return call.derivatives.nbytes + call.gradients.pairs.nbytes


def _summed(call: Call) -> int:
    """The root's. A row's padding shares a sector of memory with its bins, and moves with them."""
    return call.bins.by_row.nbytes + call.gradients.pairs.nbytes


def _sifted(call: Call) -> int:
    """Every row's node both ways, a bin and a pair. Entries are left out: there may be none."""
    return 7 * len(call.bins.by_row)


def _scanned(call: Call) -> int:
    return int(call.level.size.sum()) * len(call.bins.n_cuts) * N_BINS * 16


def _walked(call: Call, result_bytes: int) -> int:
    """A sifted row reads its node and one bin."""
    return 2 * call.table.row_nodes.size + result_bytes


def _ranking(objective: str, run: Any = Use.run, **parameters: Any) -> Use:
    return Use("ranking", {"objective": objective, **parameters}, run)


PLAIN = Use(parameters={"precision": "fast"})
DEEP = Use(parameters={"precision": "fast", "max_depth": 9})
OPTIONS = Use(
    parameters={"colsample_bynode": 0.5, "leaf_estimation_iterations": 2, "eval_metric": "auc"}
)
SYMMETRIC = Use(parameters={"grow_policy": "symmetric"})
QUANTILE = Use("medium", {"objective": "quantile", "monotone_constraints": {0: 1}})
EXACT = Use(parameters={"tree_method": "exact", "gamma": 1, "precision": "fast"})
CATEGORIES = Use("categorical", {"max_ctr_complexity": 1})
QUERY_RMSE, PAIR_LOGIT = _ranking("query_rmse"), _ranking("pair_logit")
GIVEN_PAIRS, LAMBDAMART = _ranking("pair_logit", fit_given_pairs), _ranking("lambdamart")
SERVING, SCATTERED = Use(run=serve), Use(run=fit_scattered)

CASES = {
    "choose_cuts": Case(PLAIN, whole("values", "cuts")),
    "bin_features": Case(
        PLAIN, _binned, in_torch.bin_features,
        lambda call: call.bins.by_column[:, : len(call.features)],
    ),
    "compute_gradients": Case(
        PLAIN, whole("margins", "targets", "derivatives"), in_torch.compute_gradients,
        attrgetter("derivatives"),
    ),
    "round_gradients": Case(PLAIN, _rounded),
    "plant_roots": Case(PLAIN),
    "build_histograms": Case(
        PLAIN, _summed, in_torch.build_histograms,
        lambda call: call.histograms[0, 0, :, :, : len(call.bins.by_column)],
    ),
    "scan_histograms": Case(PLAIN, _scanned, skip=4),
    "split_nodes": Case(PLAIN, skip=4),
    "sift_rows": Case(PLAIN, _sifted, skip=1),
    "partition_rows": Case(DEEP, lambda call: int(call.to_partition.n_rows.sum()) * 17),
    "open_children": Case(PLAIN, skip=3),
    "finish_trees": Case(PLAIN),
    "walk_trees": Case(PLAIN, lambda call: _walked(call, 2 * call.margins.nbytes)),
    "record_trees": Case(PLAIN),
    "sum_losses": Case(PLAIN, whole("margins", "targets")),
    "sum_curve_areas": Case(OPTIONS, whole("scores", "order", "targets", "weights")),
    "choose_features": Case(OPTIONS, skip=4),
    "locate_rows": Case(OPTIONS, lambda call: _walked(call, call.leaves.nbytes)),
    "sum_by_leaf": Case(OPTIONS, whole("derivatives", "leaves")),
    "take_newton_steps": Case(OPTIONS),
    "sum_level_gains": Case(
        SYMMETRIC, lambda call: int(call.level.size[0]) * call.gains[0, 0].nbytes, skip=4
    ),
    "adopt_level_split": Case(SYMMETRIC, skip=4),
    "count_residuals": Case(QUANTILE, whole("margins", "targets", "leaves")),
    "pick_digits": Case(QUANTILE),
    "order_leaves": Case(QUANTILE),
    "offer_splits": Case(SCATTERED, skip=4),
    "accept_splits": Case(SCATTERED, skip=4),
    "scan_gradients": Case(EXACT, whole("columns.row", "runs.sides"), skip=1),
    "regroup_columns": Case(EXACT, whole("columns", "runs.sides", "regrouped")),
    "find_best_splits": Case(EXACT, whole("columns")),
    "read_splits": Case(EXACT),
    "reassign_rows": Case(EXACT, whole("entries", "entries")),
    "prune_tree": Case(EXACT),
    "settle_rows": Case(EXACT, whole("entries", "leaves")),
    "fill_group_ids": Case(QUERY_RMSE, whole("ids"), in_torch.fill_group_ids, attrgetter("ids")),
    "derive_query_loss": Case(
        QUERY_RMSE, whole("margins", "loss.targets", "derivatives"), in_torch.derive_query_loss,
        attrgetter("derivatives"),
    ),
    "sum_query_loss": Case(QUERY_RMSE, whole("margins", "loss.targets")),
    "derive_generated_pairs": Case(PAIR_LOGIT, whole("margins", "targets", "unweighted")),
    "sum_generated_pair_loss": Case(PAIR_LOGIT, whole("margins", "targets")),
    "centre_tree": Case(PAIR_LOGIT),
    "derive_given_pairs": Case(GIVEN_PAIRS, whole("queries.groups.pairs", "margins", "unweighted")),
    "sum_given_pair_loss": Case(GIVEN_PAIRS, whole("queries.groups.pairs", "margins")),
    "sort_queries": Case(LAMBDAMART, whole("scores", "order")),
    "derive_lambdamart": Case(LAMBDAMART, whole("lambdas.gains", "margins", "order", "unweighted")),
    "sum_rank_metric": Case(LAMBDAMART),
    "add_neighbour_pairs": Case(
        _ranking("yetirank"), whole("margins", "targets", "order", "unweighted", "unweighted")
    ),
    "combine_keys": Case(CATEGORIES, whole("cells.codes", "rows", "hashes", "hashes"), skip=1),
    "count_in_order": Case(CATEGORIES, whole("hashes", "times", "counts.numbers", "counts.sums")),
    "sum_squares": Case(CATEGORIES, whole("counts.numbers", "counts.sums")),
    "sum_agreements": Case(Use("categorical"), whole("counts.numbers", "counts.sums")),
    "tabulate_labels": Case(CATEGORIES, whole("hashes", "sums", "sums")),
    "bin_statistics": Case(CATEGORIES, whole("counts.numbers", "counts.sums", "times", "of_rows")),
    "look_up_statistics": Case(CATEGORIES, whole("cells.codes")),
    "add_to_margins": Case(Use(run=resume), whole("features", "margins", "margins")),
    "sum_leaves": Case(SERVING, whole("features", "raw")),
    "apply_link": Case(SERVING, whole("raw", "result"), in_torch.apply_link, attrgetter("result")),
    "find_leaves": Case(SERVING, whole("features", "leaves")),
    "add_shap_values": Case(SERVING, whole("features", "sums")),
}  # fmt: skip
