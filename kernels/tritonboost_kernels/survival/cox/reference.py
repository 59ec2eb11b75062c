"""NumPy references for Cox's partial likelihood."""

from typing import NamedTuple

import numpy as np

from tritonboost_kernels.common.elementary.reference import exp64, log64
from tritonboost_kernels.common.exact_sum.reference import add_terms
from tritonboost_kernels.records import Array

BLOCK_BITS = 10
BLOCK = 1 << BLOCK_BITS  # it decides the order of the additions, so it is never tuned
# The highest margin moves to this, and none falls below its negative. Squares then stay in range.
HIGHEST = 300.0


class RiskSets(NamedTuple):
    """A set's rows at *places* in order of falling time, and its events in order of rising time."""

    row: Array  # int32 (places,)
    is_event: Array  # uint8 (places,)
    n_events: Array  # int32 (places,): how many of the first events count the row as at risk
    weights: Array | None  # float32 (places,)
    place: Array  # int32 (events,), of which there is at least one
    last_at_risk: Array  # int32 (events,): the risk set is the places up to and with this one


def list_risk_sets(
    order: np.ndarray, times: np.ndarray, is_event: np.ndarray, weights: np.ndarray | None,
    ties_in_order: bool = False,
) -> RiskSets:  # fmt: skip
    """The risk sets of (rows,) arrays, where `order` sorts the `times` stably.

    Events of one time share their risk set, by Breslow's rule. With `ties_in_order`, a row's
    gradient leaves out the events of its own time that are in later rows, as XGBoost's does.
    """
    rising, is_event = times[order], is_event[order]
    is_first = np.append(True, rising[1:] != rising[:-1])
    firsts, tie = np.flatnonzero(is_first), np.cumsum(is_first, dtype=np.int32) - 1
    n_events, events = np.cumsum(is_event, dtype=np.int32), np.flatnonzero(is_event)
    if not ties_in_order:
        n_events = n_events[np.append(firsts[1:], 0) - 1][tie]
    falling, last = order[::-1].astype(np.int32), len(order) - 1
    return RiskSets(
        falling, is_event[::-1].astype(np.uint8), n_events[::-1].copy(),
        None if weights is None else weights[falling], (last - events).astype(np.int32),
        (last - firsts[tie[events]]).astype(np.int32),
    )  # fmt: skip


def derive_cox(sets: RiskSets, margins: np.ndarray, derivatives: np.ndarray) -> None:
    """Each row's gradient and hessian, before they are multiplied by its own weight.

    A weight of 1 or more acts as so many copies of the row. A lighter row gets the diagonal of the
    true hessian, since that of its "copies" could be negative.

    - `margins`: float32 (rows,).
    - `derivatives`: float32 (2, rows), filled with the gradients and then the hessians.
    """
    _, hazards, weights, at_risk = _sum_hazards(sets, margins)
    steps = weights[sets.place] / at_risk
    seen = np.maximum(sets.n_events - 1, 0)
    first, second = (
        np.where(sets.n_events > 0, running_sums(each)[seen], 0)
        for each in (steps, steps / at_risk)
    )
    expected = hazards * first
    derivatives[0, sets.row] = expected - sets.is_event
    hessians = expected - hazards * second * hazards * np.minimum(weights, 1)
    derivatives[1, sets.row] = np.maximum(hessians, 0)


def sum_cox_losses(sets: RiskSets, margins: np.ndarray, buckets: np.ndarray) -> None:
    """Add each event's weighted log(S / hazard) to the exact sum in `buckets`, int64 (256,)."""
    logs, _, weights, at_risk = _sum_hazards(sets, margins)
    add_terms((log64(at_risk) - logs[sets.place]) * weights[sets.place], buckets)


def running_sums(terms: np.ndarray) -> np.ndarray:
    """The inclusive running sums of float64 (n,), in the order of additions that all backends keep.

    Each is its sum within a block, plus that of the blocks before. Those are found likewise from
    the blocks' totals, a `BLOCK` of them after another.
    """
    within = _scan_blocks(terms)
    before = _scan_blocks(np.append(0, within[:-1, -1]))
    for index in range(1, len(before)):
        before[index] += before[index - 1, -1]
    return (within + before.reshape(-1, 1)[: len(within)]).ravel()[: len(terms)]


def _scan_blocks(terms: np.ndarray) -> np.ndarray:
    """Hillis and Steele's scan of each block, padded with zeros: (blocks, `BLOCK`)."""
    sums = np.append(terms, np.zeros(-len(terms) % BLOCK)).reshape(-1, BLOCK)
    for bit in range(BLOCK_BITS):
        sums[:, 1 << bit :] = sums[:, 1 << bit :] + sums[:, : -(1 << bit)]
    return sums


def _sum_hazards(sets: RiskSets, margins: np.ndarray) -> tuple[np.ndarray, ...]:
    """By place, the hazards' logarithms, the hazards and the weights. Then each event's S."""
    logs = np.maximum(margins[sets.row].astype(np.float64) - margins.max() + HIGHEST, -HIGHEST)
    weights = np.ones(len(logs)) if sets.weights is None else sets.weights.astype(np.float64)
    hazards = exp64(logs)
    return logs, hazards, weights, running_sums(hazards * weights)[sets.last_at_risk]
