"""The steps in which a tree grows, fixed before the fit from the most that it could need.

A step opens the children of the nodes just split, builds their histograms and scans them. Early
steps keep their histograms, so that later ones build only the smaller of two siblings. Once that
would take too much memory, or the tree's shape is too uncertain, steps take a batch of the waiting
nodes and build both siblings in reused slots. Sums are exact, so the tree is the same either way.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

from tritonboost.parameters import MAX_SYMMETRIC_DEPTH, Parameters
from tritonboost_kernels.records import MAX_ROWS, N_BINS, SIFTED_NODES, padded_width

KEPT_BYTES = 1500 << 20  # of one tree's histograms
BATCH_BYTES = 256 << 20  # smaller, since a batch is launched and reduced whole, however empty
_MOST_KEPT_STEPS = 1024
_MOST_BATCHED_STEPS = 16  # issued blindly; for more, the host asks whether any work is left
_MOST_LEVELS = 17  # likewise in the exact method
_LEAST_SIFTED_SHARE = 0.5  # sifting passes over the rows that are not sampled too


class Step(NamedTuple):
    n_open: int  # at most
    first_slot: int
    subtract: bool
    n_kept: int = 0  # subtraction's results are written back to slots below this

    @property
    def slots(self) -> slice:
        n_built = (self.n_open + 1) // 2 if self.subtract else self.n_open
        return slice(self.first_slot, self.first_slot + n_built)


ROOT = Step(n_open=1, first_slot=0, subtract=True)


@dataclass(frozen=True)
class Plan:
    n_rows: int
    n_features: int
    high_precision: bool
    policy: str  # a `grow_policy`, or "exact"
    max_depth: int
    capacity: int  # of the node pool, which is also what enforces max_leaves
    steps: list[Step]  # after the root's
    repeated: Step | None  # then this one, until no node splits
    n_all_rows: int  # of all workers, where `n_rows` are this one's
    sifts: bool = False  # whether rows are sifted, or else partitioned

    @property
    def n_slots(self) -> int:
        return max(step.slots.stop for step in self._all_steps)

    @property
    def max_open(self) -> int:
        return max(step.n_open for step in self._all_steps)

    @property
    def _all_steps(self) -> list[Step]:
        return [ROOT, *self.steps, self.repeated or ROOT]


def plan_growth(parameters: Parameters, n_rows: int, n_features: int, high_precision: bool) -> Plan:
    policy, depth = parameters.grow_policy, parameters.max_depth or MAX_ROWS
    leaves = min(parameters.max_leaves or MAX_ROWS, 2 ** min(depth, 30))
    if policy == "lossguide" and not parameters.max_leaves:
        policy = "depthwise"  # every good split is taken, so their order makes no difference
    if policy == "symmetric":
        depth = min(leaves.bit_length() - 1, MAX_SYMMETRIC_DEPTH)
        leaves = 2**depth
    else:
        leaves = min(leaves, n_rows)  # every leaf holds a row
        depth = min(depth, leaves - 1)

    widths: Iterable[int]
    if parameters.tree_method == "exact":  # it keeps no histograms, and a step is a whole level
        widths = (min(2**level, leaves) for level in range(1, min(depth, _MOST_LEVELS)))
        steps = [Step(width, 0, False) for width in widths]
        deeper = Step(leaves, 0, False) if depth > _MOST_LEVELS else None
        return Plan(
            n_rows,
            n_features,
            high_precision,
            "exact",
            depth,
            2 * leaves - 1,
            steps,
            deeper,
            n_rows,
        )

    slot_bytes = N_BINS * 2 * padded_width(n_features) * 8
    batch = Step(2 * max(min(BATCH_BYTES // slot_bytes, leaves) // 2, 1), 0, subtract=False)
    # The last splits' children are not scanned.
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
    n_left, repeated = max(n_steps - len(steps), 0), None
    if policy == "depthwise" and n_left <= _MOST_BATCHED_STEPS:
        levels = range(len(steps) + 1, depth)
        n_left = sum(-(-min(2**level, leaves // 2 * 2) // batch.n_open) for level in levels)
    if n_left > _MOST_BATCHED_STEPS:
        n_left, repeated = 0, batch
    steps += [batch] * n_left
    # Sifting visits every row in each step and lists one of two siblings, so it suits whole levels.
    sifts = (
        policy != "lossguide"
        and n_steps <= sum(step.subtract for step in steps)
        and 2**depth <= SIFTED_NODES
        and parameters.subsample >= _LEAST_SIFTED_SHARE
    )
    return Plan(
        n_rows, n_features, high_precision, policy, depth, 2 * leaves - 1, steps, repeated, n_rows,
        sifts,
    )  # fmt: skip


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
