"""Which runs can share launches."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.grower.methods import choose_grower
from tritonboost.grower.plan import plan_histograms
from tritonboost.grower.routing import Partitioner
from tritonboost.grower.workspace import workspace_bytes
from tritonboost.training.run import PreparedRun
from tritonboost.training.stack.tables import BinnedSets
from tritonboost.training.stack.trainer import Member, plan_stack
from tritonboost.training.trainer import measure_table

_MOST_TREES = 2048
_LARGEST_TABLE = 1 << 26  # cells. Such a table fills a device alone


class Stack(NamedTuple):
    """Runs that train in the same launches."""

    members: list[Member]
    needed_bytes: int


Turn = tuple[list[int], PreparedRun | Stack]  # with the runs' places in the list


def make_member(prepared: PreparedRun, binned: BinnedSets) -> Member:
    """A run that `can_stack`, with the bins of its features."""
    plan = plan_histograms(prepared.run.parameters, measure_table(prepared))
    return Member(prepared, binned, plan)


def can_stack(prepared: PreparedRun, backend: Backend) -> bool:
    """Whether a run could train in a stack, and would gain by it."""
    run, (n_rows, n_features) = prepared.run, prepared.training.features.shape
    loss, parameters = run.task.objective, run.parameters
    refits = loss.refits_quantile or loss.centres_trees or parameters.leaf_estimation_iterations > 1
    holds_all_rows = n_rows == run.data.metadata.n_rows and run.choose_grower is choose_grower
    return (
        backend.stacks_runs
        and parameters.tree_method == "hist"
        and (parameters.forest_size, parameters.feature_weights) == (1, None)
        and holds_all_rows
        and not prepared.training.features.is_sparse
        and n_rows * n_features < _LARGEST_TABLE
        and not (refits or run.start.n_rounds or run.has_vector_leaves)
    )


def group_members(members: dict[int, Member], backend: Backend) -> Iterator[Turn]:
    """Put the members that are alike into stacks that fit the backend's `batch_bytes`."""
    alike = defaultdict[Hashable, list[int]](list)
    most_rows = max((each.plan.n_rows for each in members.values()), default=0)
    for place, member in members.items():
        # A far shorter set would be mostly padding.
        size = (most_rows // member.plan.n_rows).bit_length() // 3
        alike[size, _stack_key(member)].append(place)
    for places in alike.values():
        # A stack's trees all get the room and the steps of its deepest.
        places.sort(key=lambda each: -members[each].plan.max_depth)
        while places:
            run_bytes = _run_bytes([members[each] for each in places])
            n_outputs = members[places[0]].prepared.run.task.n_outputs
            count = max(min(backend.batch_bytes // run_bytes, _MOST_TREES // n_outputs), 1)
            turn, places = places[:count], places[count:]
            own = [members[each] for each in turn]
            yield turn, Stack(own, len(own) * run_bytes) if len(own) > 1 else own[0].prepared


def _stack_key(member: Member) -> Hashable:
    """All that the launches of a stack have only once."""
    (run, training, evaluated, (monotone, groups, _), _), binned, plan = member
    missing = np.flatnonzero(binned.has_missing)
    bounded = np.flatnonzero(monotone)
    return (
        (run.task.name, run.task.objective.name, run.task.n_outputs, run.task.positive),
        (plan.policy, run.parameters.max_leaves, plan.high_precision, plan.gradient_bits),
        # A node's limits change how its gain is rounded, even if they never bind.
        bool(np.any(run.parameters.max_delta_step)),
        (bounded.tobytes(), monotone[bounded].tobytes(), len(groups) and groups.shape),
        groups.tobytes(),
        # A feature's last cut parts its missing values from all others.
        (missing.tobytes(), binned.n_cuts[missing].tobytes()),
        tuple(each if isinstance(each, str) else id(each) for each in run.metrics),
        tuple(
            (len(data.targets), data.offsets is None, data.grouping is None)
            for data in (each.metadata for each in (training, *evaluated))
        ),
    )


def _run_bytes(members: Sequence[Member]) -> int:
    """What each of these takes in a stack of them all, besides its bins."""
    n_rows = max(each.plan.n_rows for each in members)
    plan = plan_stack(members, n_rows, max(each.plan.n_features for each in members))
    n_rows += max(sum(own.metadata.n_rows for own in each.prepared.evaluated) for each in members)
    per_tree = workspace_bytes(plan, Partitioner.layout) + 24 * n_rows  # with margins and targets
    return members[0].prepared.run.task.n_outputs * per_tree
