"""The steps in which a tree grows, fixed before the fit from the most that it could need.

A step opens the children of the nodes just split, builds their histograms and scans them. Early
steps keep their histograms, so that later ones build only the smaller of two siblings. Once that
would take too much memory, or the tree's shape is too uncertain, steps take a batch of the waiting
nodes and build both siblings in reused slots. Sums are exact, so the tree is the same either way.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

from tritonboost.parameters import MAX_SYMMETRIC_DEPTH, Parameters
from tritonboost_kernels.common.fixed_point.reference import magnitude_bits
from tritonboost_kernels.records import MAX_POOL, MAX_ROWS, N_BINS, padded_width

KEPT_BYTES = 1500 << 20  # of one tree's histograms
BATCH_BYTES = 256 << 20  # smaller, since a batch is launched and reduced whole, however empty
_MOST_KEPT_STEPS = 1024
_MOST_AHEAD = 16  # splits in one step of growth by loss
_LEAST_AHEAD = 6  # with fewer, the steps saved do not pay for the host's look in every round
_MOST_BATCHED_STEPS = 16  # issued blindly; for more, the host asks whether any work is left
_MOST_SCANNED_NODES = 1024  # in one step on sparse columns
_MOST_LEVELS = 17  # likewise in the exact method
_STEPS_BETWEEN_LOOKS = 4  # even, so that the exact method ends in the buffer that it started in


class Step(NamedTuple):
    """One step of growth, and where in the workspace its histograms go."""

    n_open: int  # the most nodes that it scores
    first_slot: int = 0
    subtract: bool = False  # whether one of two siblings comes from the parent's histogram
    n_kept: int = 0  # subtraction's results are written back to slots below this

    @property
    def slots(self) -> slice:
        """The slots of the histograms that the step builds."""
        n_built = (self.n_open + 1) // 2 if self.subtract else self.n_open
        return slice(self.first_slot, self.first_slot + n_built)


ROOT = Step(n_open=1, first_slot=0, subtract=True)


@dataclass(frozen=True, kw_only=True)
class TableSize:
    """The training table, as far as a plan depends on it."""

    n_rows: int  # in this process's arrays
    n_features: int
    n_summed_rows: int  # that a sum over all rows may have terms from
    high_precision: bool  # whether gradients get more than 16 bits

    @property
    def gradient_bits(self) -> int:
        """The bits of a rounded gradient's magnitude."""
        return magnitude_bits(self.n_summed_rows, self.high_precision)


@dataclass(frozen=True)
class Plan(TableSize):
    """After the root a tree takes `steps`, and then `repeated` until no node splits any more."""

    policy: str  # a `grow_policy`
    max_depth: int
    capacity: int  # of the node pool, which is also what enforces max_leaves
    steps: list[Step]
    repeated: list[Step]  # empty if `steps` are sure to suffice
    packed: bool = False  # whether the histograms are those of `common.packing`
    pool_capacity: int = 0  # of the nodes, if lossguide splits leaves ahead of their turn

    @property
    def all_steps(self) -> list[Step]:
        """Every step that a tree may take."""
        return [ROOT, *self.steps, *self.repeated]

    @property
    def n_slots(self) -> int:
        """The histograms that a tree needs room for."""
        return max(step.slots.stop for step in self.all_steps)

    @property
    def max_open(self) -> int:
        """The most nodes that one step scores."""
        return max(step.n_open for step in self.all_steps)


def plan_levels(parameters: Parameters, size: TableSize) -> Plan:
    """The plan of exact splits, which keep no histograms: every step is a whole level."""
    policy, depth, leaves = _limit_tree(parameters, size.n_summed_rows)
    steps = [Step(min(2**level, leaves)) for level in range(1, min(depth, _MOST_LEVELS))]
    repeated = [Step(leaves)] * _STEPS_BETWEEN_LOOKS if depth > _MOST_LEVELS else []
    return Plan(policy, depth, 2 * leaves - 1, steps, repeated, **vars(size))


def plan_histograms(parameters: Parameters, size: TableSize) -> Plan:
    """The plan of growth by histograms, which keeps as many of them as `KEPT_BYTES` allows."""
    policy, depth, leaves = _limit_tree(parameters, size.n_summed_rows)
    slot_bytes = _slot_bytes(size)
    batch = Step(2 * max(min(BATCH_BYTES // slot_bytes, leaves) // 2, 1))
    # The last splits' children are not scanned.
    widths: Iterable[int]
    if policy == "lossguide":
        n_steps, batch = leaves - 2, batch._replace(n_open=2)
        widths = repeat(2, min(n_steps, _MOST_KEPT_STEPS))
    else:
        n_steps = depth - 1
        widths = (
            min(2**level, leaves // 2 * 2)
            for level in range(1, min(depth, leaves.bit_length() + 1))
        )
    steps = _kept_steps(widths, KEPT_BYTES // slot_bytes, keep_last=policy == "symmetric")

    # A symmetric level divides itself into batches. Otherwise each level takes several steps.
    n_left, repeated = max(n_steps - len(steps), 0), []
    if policy == "depthwise" and n_left <= _MOST_BATCHED_STEPS:
        levels = range(len(steps) + 1, depth)
        n_left = sum(-(-min(2**level, leaves // 2 * 2) // batch.n_open) for level in levels)
    if n_left > _MOST_BATCHED_STEPS:
        n_left, repeated = 0, [batch] * _STEPS_BETWEEN_LOOKS
    return Plan(policy, depth, 2 * leaves - 1, steps + [batch] * n_left, repeated, **vars(size))


def plan_ahead(plan: Plan, parameters: Parameters) -> Plan:
    """A plan of growth by loss with several splits in a step, if that can serve. Else `plan`.

    It cannot where nodes draw their features, since they draw by numbers that are not yet known.
    """
    n_splits = plan.capacity // 2
    n_ahead = min(n_splits // 4, _MOST_AHEAD)
    pool_capacity = min(4 * n_splits + 1, MAX_POOL - 1)
    is_possible = plan.policy == "lossguide" and parameters.colsample_bynode == 1
    if not is_possible or n_ahead < _LEAST_AHEAD or pool_capacity < plan.capacity + n_splits:
        return plan
    # The first steps have few leaves to choose from, and about a third of all guesses are wrong.
    n_steps = n_ahead.bit_length() + 3 * n_splits // (2 * n_ahead)
    widths = (min(2 << index, 2 * n_ahead) for index in range(n_steps))
    steps = _kept_steps(widths, KEPT_BYTES // _slot_bytes(plan), keep_last=False)
    if len(steps) < n_steps:
        return plan
    repeated = [Step(2 * n_ahead)] * _STEPS_BETWEEN_LOOKS
    return replace(plan, steps=steps, repeated=repeated, pool_capacity=pool_capacity)


def plan_columns(parameters: Parameters, size: TableSize) -> Plan:
    """The plan of growth on sparse columns, where a step costs the same for any number of nodes.

    So steps are whole levels, until they would be too wide for the nodes' allowed features.
    """
    policy, depth, leaves = _limit_tree(parameters, size.n_summed_rows)
    widest = min(_MOST_SCANNED_NODES, BATCH_BYTES // size.n_features)
    batch = Step(2 * max(min(widest, leaves) // 2, 1))
    if policy == "lossguide":
        n_steps, batch = max(leaves - 2, 0), Step(2)
        steps = [batch] * min(n_steps, _MOST_KEPT_STEPS)
    else:
        n_steps = depth - 1
        widths = (min(2**level, leaves // 2 * 2) for level in range(1, min(depth, _MOST_LEVELS)))
        steps = [Step(each) for each in widths if each <= batch.n_open or policy == "symmetric"]
    repeated = [batch] * _STEPS_BETWEEN_LOOKS if len(steps) < n_steps else []
    return Plan(policy, depth, 2 * leaves - 1, steps, repeated, **vars(size))


def _limit_tree(parameters: Parameters, n_rows: int) -> tuple[str, int, int]:
    """The policy to follow, and the greatest depth and number of leaves that a tree can have."""
    policy, depth = parameters.grow_policy, parameters.max_depth or MAX_ROWS
    leaves = min(parameters.max_leaves or MAX_ROWS, 2 ** min(depth, 30))
    if policy == "lossguide" and not parameters.max_leaves:
        policy = "depthwise"  # every good split is taken, so their order makes no difference
    if policy == "symmetric":
        depth = min(leaves.bit_length() - 1, MAX_SYMMETRIC_DEPTH)
        return policy, depth, 2**depth
    leaves = min(leaves, n_rows)  # every leaf holds a row
    return policy, min(depth, leaves - 1), leaves


def _slot_bytes(size: TableSize) -> int:
    return N_BINS * 2 * padded_width(size.n_features) * 8


def _kept_steps(widths: Iterable[int], max_slots: int, keep_last: bool) -> list[Step]:
    steps, first_slot = [], ROOT.slots.stop
    for width in widths:
        step = Step(width, first_slot, subtract=True, n_kept=first_slot)
        if step.slots.stop > max_slots:
            break
        steps.append(step)
        first_slot = step.slots.stop
    if steps and not keep_last:
        steps[-1] = steps[-1]._replace(n_kept=0)
    return steps
