"""Which runs share their features, and in what turns they train."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from tritonboost.backends.base import Backend
from tritonboost.data.binning import binning_bytes
from tritonboost.training.preparation import preparation_key, prepare_all
from tritonboost.training.run import PreparedRun, Run
from tritonboost.training.stack.grouping import Turn, can_stack, group_members, make_member
from tritonboost.training.stack.tables import BinnedSets
from tritonboost.training.stack.trainer import Member


def schedule_runs(runs: Sequence[Run], backend: Backend) -> Iterator[Turn]:
    """Prepare the runs, once for all that have the same features, and give them out in turns.

    Only as many tables are prepared ahead as fit into the backend's `batch_bytes`.
    """
    sharing = defaultdict[Hashable, list[int]](list)
    for place, run in enumerate(runs):
        sharing[preparation_key(run)].append(place)
    waiting, waiting_bytes = dict[int, Member](), 0
    in_turn = prepare_all([runs[places[0]] for places in sharing.values()], backend)
    for places in sharing.values():
        shared, binned = next(in_turn), None
        for place in places:
            prepared = shared._replace(run=runs[place])
            if len(runs) == 1 or not can_stack(prepared, backend):
                yield [place], prepared
                continue
            if binned is None:
                waiting_bytes += (table_bytes := _table_bytes(shared))
                with backend.running(table_bytes):
                    binned = BinnedSets(shared, backend)
            waiting[place] = make_member(prepared, binned)
        del shared, prepared
        if waiting_bytes > backend.batch_bytes:
            yield from group_members(waiting, backend)
            waiting, waiting_bytes = {}, 0
    yield from group_members(waiting, backend)


def _table_bytes(prepared: PreparedRun) -> int:
    sets = prepared.training, *prepared.evaluated
    return 2 * sum(binning_bytes(*each.features.shape) for each in sets)  # a stack copies them
