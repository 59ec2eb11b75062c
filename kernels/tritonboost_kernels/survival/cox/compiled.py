"""Numba code for Cox's partial likelihood. Threads take whole blocks, so the order is kept."""

import numpy as np

from tritonboost_kernels.common.elementary.compiled import exp64, log64
from tritonboost_kernels.common.exact_sum.compiled import add_terms
from tritonboost_kernels.cpu.compiling import compiled, inlined, internal
from tritonboost_kernels.cpu.intrinsics import empty, zeros
from tritonboost_kernels.cpu.tasks import count_tasks, run_tasks, share_of
from tritonboost_kernels.cpu.threads import current_team
from tritonboost_kernels.survival.cox.reference import BLOCK, BLOCK_BITS, HIGHEST, RiskSets

_NO_WEIGHTS = np.zeros(0, np.float32)
_LEAST_BLOCKS = 4  # for a thread


@inlined
def _add_shifted(sums, shift, into):
    later, added = sums[shift:], into[shift:]
    for lane in range(shift):
        into[lane] = sums[lane]
    for lane in range(BLOCK - shift):
        added[lane] = later[lane] + sums[lane]


@internal
def _scan_block(sums, spare):
    for bit in range(0, BLOCK_BITS, 2):
        _add_shifted(sums, 1 << bit, spare)
        _add_shifted(spare, 2 << bit, sums)


@internal
def _scan_totals(within):
    """The sum of all blocks before each of (blocks, `BLOCK`)."""
    before, spare = zeros((len(within) + BLOCK,), np.float64), empty((BLOCK,), np.float64)
    for block in range(1, len(within)):
        before[block] = within[block - 1, BLOCK - 1]
    for first in range(0, len(within), BLOCK):
        _scan_block(before[first:], spare)
        for lane in range(BLOCK if first else 0):
            before[first + lane] += before[first - 1]
    return before


@inlined
def _read_scan(within, before, index):
    return within[index >> BLOCK_BITS, index & BLOCK - 1] + before[index >> BLOCK_BITS]


@inlined
def _weigh(sets, place):
    return np.float64(sets.weights[place]) if len(sets.weights) else 1.0


@inlined
def _log_hazard(margin, highest):
    return max(np.float64(margin) - highest + HIGHEST, -HIGHEST)


@internal
def _scan_hazards(task, n_tasks, sets, margins, highest, hazards, within):
    spare = empty((BLOCK,), np.float64)
    for block in range(*share_of(task, n_tasks, len(within))):
        first, sums = np.int64(block) * BLOCK, within[block]
        own = hazards[first : first + BLOCK]
        for lane in range(len(own)):
            sums[lane] = margins[sets.row[first + lane]]
        for lane in range(len(own)):
            own[lane] = exp64(_log_hazard(sums[lane], highest))
        for lane in range(BLOCK):
            sums[lane] = own[lane] * _weigh(sets, first + lane) if lane < len(own) else 0.0
        _scan_block(sums, spare)


@compiled
def _sum_hazards(team, sets, margins, highest, hazards, at_risk):
    """Fill in the hazards by place, and each event's S."""
    within = empty(((len(margins) + BLOCK - 1) // BLOCK, BLOCK), np.float64)
    n_tasks = count_tasks(team, len(within), _LEAST_BLOCKS)
    run_tasks(team, _scan_hazards, n_tasks, (sets, margins, highest, hazards, within))
    before = _scan_totals(within)
    for event in range(len(at_risk)):
        at_risk[event] = _read_scan(within, before, sets.last_at_risk[event])


@internal
def _scan_events(task, n_tasks, sets, at_risk, within):
    spare = empty((BLOCK,), np.float64)
    for block in range(*share_of(task, n_tasks, within.shape[1])):
        first, steps, second = np.int64(block) * BLOCK, within[0, block], within[1, block]
        totals = at_risk[first : first + BLOCK]
        for lane in range(len(totals)):
            steps[lane] = _weigh(sets, sets.place[first + lane])
        for lane in range(len(totals)):
            steps[lane] /= totals[lane]
            second[lane] = steps[lane] / totals[lane]
        _scan_block(steps, spare)
        _scan_block(second, spare)


@internal
def _derive_places(task, n_tasks, sets, hazards, within, before, derivatives):
    for place in range(*share_of(task, n_tasks, len(hazards))):
        seen, hazard, first, second = sets.n_events[place] - 1, hazards[place], 0.0, 0.0
        if seen >= 0:
            first = _read_scan(within[0], before[0], seen)
            second = _read_scan(within[1], before[1], seen)
        own = hazard * second * hazard * min(_weigh(sets, place), 1.0)
        derivatives[0, sets.row[place]] = hazard * first - sets.is_event[place]
        derivatives[1, sets.row[place]] = max(hazard * first - own, 0.0)


@compiled
def _derive(team, sets, hazards, at_risk, derivatives):
    within = zeros((2, (len(at_risk) + BLOCK - 1) // BLOCK, BLOCK), np.float64)
    n_tasks = count_tasks(team, len(hazards) // BLOCK, _LEAST_BLOCKS)
    run_tasks(team, _scan_events, n_tasks, (sets, at_risk, within))
    before = _scan_totals(within[0]), _scan_totals(within[1])
    run_tasks(team, _derive_places, n_tasks, (sets, hazards, within, before, derivatives))


@compiled
def _add_losses(sets, margins, highest, at_risk, buckets):
    for event in range(len(at_risk)):
        at_risk[event] = log64(at_risk[event])
    for event, place in enumerate(sets.place):
        loss = at_risk[event] - _log_hazard(margins[sets.row[place]], highest)
        at_risk[event] = loss * _weigh(sets, place)
    add_terms(at_risk, buckets)


def _open(sets: RiskSets, margins: np.ndarray) -> tuple[RiskSets, float, np.ndarray, np.ndarray]:
    """The sets without None, the highest margin, the hazards by place, and each event's S."""
    sets = sets._replace(weights=_NO_WEIGHTS if sets.weights is None else sets.weights)
    found = float(margins.max()), np.empty(len(margins)), np.empty(len(sets.place))
    _sum_hazards(current_team(), sets, margins, *found)
    return sets, *found


def derive_cox(sets: RiskSets, margins: np.ndarray, derivatives: np.ndarray) -> None:
    """Each row's gradient and hessian, before its own weight; see the reference."""
    sets, _, hazards, at_risk = _open(sets, margins)
    _derive(current_team(), sets, hazards, at_risk, derivatives)


def sum_cox_losses(sets: RiskSets, margins: np.ndarray, buckets: np.ndarray) -> None:
    """Add each event's weighted loss to an exact sum; see the reference."""
    sets, highest, _, at_risk = _open(sets, margins)
    _add_losses(sets, margins, highest, at_risk, buckets)
