"""Numba code for LambdaMART's gradients for NDCG."""

import numpy as np

from tritonboost_kernels.common.elementary.compiled import log64
from tritonboost_kernels.common.elementary.reference import LOG2_E
from tritonboost_kernels.common.fixed_point.compiled import scale_for
from tritonboost_kernels.cpu.compiling import inlined
from tritonboost_kernels.cpu.launching import plan_tasks, threaded
from tritonboost_kernels.ranking.groups import Queries, rows_at
from tritonboost_kernels.ranking.lambdamart.reference import (
    LEAST_GAP,
    SUM_BITS,
    TOP_RANKS,
    NdcgTerms,
)
from tritonboost_kernels.ranking.pairs.compiled import pair_derivatives, sign_of
from tritonboost_kernels.ranking.sharing import bounds_of, queries_of


@inlined
def _pair_with_top(top, margin, gain, discounts, inverse_ideal, margins_differ, terms):
    """Fill `terms`, (2, ranks), for each rank below `top`. Only floats, so it runs on vectors."""
    top_margin, top_gain, top_discount = margin[top], gain[top], discounts[top]
    for rank in range(np.uint64(top + 1), np.uint64(margin.size)):
        margin_diff, gain_diff = margin[rank] - top_margin, gain[rank] - top_gain
        weight = abs(gain_diff) * inverse_ideal * (top_discount - discounts[rank])
        weight /= abs(margin_diff) + np.float32(LEAST_GAP) if margins_differ else np.float32(1)
        gradient, hessian = pair_derivatives(margin_diff, sign_of(gain_diff), weight)
        terms[0, rank] = gradient if gain_diff else np.float32(0)
        terms[1, rank] = hessian if gain_diff else np.float32(0)


@threaded
def _derive_lambdamart(
    task, n_tasks, ids, bounds, longest, ranked_rows, margins, gains, discounts, inverse_ideals, out
):  # fmt: skip
    ranked, terms = np.empty((2, longest), np.float32), np.empty((2, longest), np.float32)
    sums = np.empty((2, longest), np.int64)
    for query in range(*queries_of(task, n_tasks, ids)):
        rows = ranked_rows[bounds[query] : bounds[query + 1]]
        margin, gain = ranked[0][: len(rows)], ranked[1][: len(rows)]
        for rank in range(len(rows)):
            margin[rank], gain[rank] = margins[rows[rank]], gains[rows[rank]]
            sums[0, rank] = sums[1, rank] = 0
        scale, total = scale_for(np.float32(len(rows)).view(np.int32), SUM_BITS), 0

        for top in range(min(TOP_RANKS, len(rows))):
            _pair_with_top(
                top, margin, gain, discounts, inverse_ideals[query], margin[0] != margin[-1], terms
            )
            top_gradient = top_hessian = 0
            for below in range(np.uint64(top + 1), np.uint64(len(rows))):
                gradient, hessian = int(terms[0, below] * scale), int(terms[1, below] * scale)
                sums[0, below] += gradient
                sums[1, below] += hessian
                top_gradient, top_hessian = top_gradient - gradient, top_hessian + hessian
                total += abs(gradient)
            sums[0, top] += top_gradient
            sums[1, top] += top_hessian

        pull = 2 * (total / scale)
        factor = (log64(1 + pull) * LOG2_E / pull if pull > 0 else 1.0) / scale
        for rank in range(len(rows)):
            out[0, 0, rows[rank]] = sums[0, rank] * factor
            out[1, 0, rows[rank]] = 2 * (sums[1, rank] * factor)


def derive_lambdamart(
    lambdas: NdcgTerms,
    queries: Queries,
    margins: np.ndarray,
    order: np.ndarray,
    unweighted: np.ndarray,
) -> None:
    """Compute LambdaMART's gradients and hessians, as XGBoost does; see the reference."""
    _derive_lambdamart(
        plan_tasks(len(order), 256), queries.ids, bounds_of(queries),
        int(queries.groups.sizes.max(initial=0)), np.asarray(rows_at(queries, order), np.int64),
        margins[0], lambdas.gains, lambdas.discounts, lambdas.inverse_ideals, unweighted,
    )  # fmt: skip
