"""A few rounds that nothing watches, for the sake of the gradients that they leave."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tritonboost.backends.base import Backend
from tritonboost.model.ensemble import Ensemble
from tritonboost.training.run import PreparedRun
from tritonboost.training.single import SingleTrainer, choose_method
from tritonboost.training.stack.grouping import Stack, Turn, can_stack, group_members, make_member
from tritonboost.training.stack.tables import BinnedSets
from tritonboost.training.stack.trainer import Member, StackTrainer
from tritonboost_kernels.records import Array


class Probed(NamedTuple):
    """A run's trees, and the state of its held rows after them. The arrays are on the device."""

    ensemble: Ensemble
    margins: Array  # float32 (outputs, rows)
    derivatives: Array  # float32 (outputs, 2, rows)
    maxima: Array  # as `Derivatives.maxima`


def train_probes(probes: Sequence[PreparedRun], backend: Backend) -> list[Probed]:
    """Train each run for all its rounds. Those that can share launches do."""
    found: dict[int, Probed] = {}
    for places, turn in _list_turns(probes, backend):
        if isinstance(turn, Stack):
            found.update(zip(places, _train_stack(turn, backend), strict=True))
        else:
            found[places[0]] = _train_alone(turn, backend)
    return [found[place] for place in range(len(probes))]


def _list_turns(probes: Sequence[PreparedRun], backend: Backend) -> Iterator[Turn]:
    by_rounds = defaultdict[int, dict[int, Member]](dict)
    for place, probe in enumerate(probes):
        if len(probes) > 1 and can_stack(probe, backend):
            member = make_member(probe, BinnedSets(probe, backend))
            by_rounds[probe.run.parameters.n_estimators][place] = member
        else:
            yield [place], probe
    for members in by_rounds.values():
        yield from group_members(members, backend)


def _train_alone(probe: PreparedRun, backend: Backend) -> Probed:
    trainer = SingleTrainer(probe, choose_method(probe, backend), backend)
    trainer.train(probe.run.parameters.n_estimators)
    return Probed(trainer.state.ensemble(), trainer.margins, *trainer.derive())


def _train_stack(stack: Stack, backend: Backend) -> Iterator[Probed]:
    trainer = StackTrainer(stack.members, backend)
    trainer.train(trainer.runs[0].run.parameters.n_estimators)
    margins, (derivatives, maxima) = trainer.margins, trainer.derive()
    n_outputs = len(margins) // len(trainer.runs)
    for index, state in enumerate(trainer.runs):
        trees = slice(index * n_outputs, (index + 1) * n_outputs)
        rows = slice(state.run.data.metadata.n_rows)
        yield Probed(
            state.ensemble(), backend.upload(margins[trees, rows]),
            derivatives[trees, :, rows], maxima[trees],
        )  # fmt: skip
