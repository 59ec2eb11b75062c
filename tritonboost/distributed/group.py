"""A fit by the workers of a torch.distributed process group."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from tritonboost.callback import TrainingState
from tritonboost.data.raw import RawSet
from tritonboost.data.sets import CheckedSet, Reading
from tritonboost.data.shard import Value
from tritonboost.distributed.collectives import GroupCollectives
from tritonboost.distributed.reading import check_spread_set
from tritonboost.distributed.scattering import choose_group_grower
from tritonboost.distributed.workers import Workers
from tritonboost.model.formats.native import write_native
from tritonboost.training.monitoring import Hook, Monitoring, call_all
from tritonboost.training.run import Run


class GroupWorkers(Workers):
    """All workers run the same rounds on their own rows, and get the same model."""

    collectives: GroupCollectives

    def __init__(self, group: Any, device: object = None) -> None:
        self.collectives, self.process_group = GroupCollectives(group, device), group

    @contextmanager
    def together(self) -> Iterator[None]:
        with self.collectives.together():
            yield

    def agree(self, settings: Mapping[str, Any]) -> None:
        self.collectives.agree(settings)

    def gather(self, value: Value) -> list[Value]:
        return self.collectives.gather(value)

    def check_set(self, raw: RawSet, reading: Reading) -> CheckedSet:
        return check_spread_set(self.collectives, raw, reading)

    def share_run(self, run: Run) -> Run:
        self.agree(
            vars(run.parameters)
            | {
                "monotone_constraints": run.constraints.monotone.tolist(),
                "interaction_constraints": run.constraints.groups.tolist(),
                "set_by_user": None,  # only the values must agree
                "has_default_trees": None,
                "objective": run.task.name,
                "pos_label": run.task.positive,
                "eval_metric": ["a function" if callable(each) else each for each in run.metrics],
                "init_model": hashlib.sha256(write_native(run.start)).hexdigest()[:16],
            }
        )
        if run.parameters.tree_method == "exact":
            raise ValueError("tree_method='exact' cannot serve a process_group. Use 'hist'.")
        return replace(run, choose_grower=partial(choose_group_grower, self.collectives))

    def share_monitoring(self, monitoring: Monitoring) -> Monitoring:
        self.agree({
            "early stopping": monitoring.stopping,
            "whether n_estimators is unset": monitoring.rounds_are_total,
        })  # fmt: skip
        return replace(
            monitoring,
            before_round=self._put_to_vote(monitoring.before_round),
            after_round=self._put_to_vote(monitoring.after_round),
            verbose=monitoring.verbose if self.collectives.rank == 0 else False,
        )

    def _put_to_vote(self, hooks: Sequence[Hook]) -> list[Hook]:
        """Wrap hooks so that all stop if one worker's says so. Workers' callbacks may differ."""

        def vote(state: TrainingState) -> bool:
            return self.collectives.vote(partial(call_all, hooks, state))

        return [vote] if any(self.collectives.gather(bool(hooks))) else []
