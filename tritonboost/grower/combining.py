"""Symmetric trees that try combinations of their own splits with categorical columns.

Before each level the best candidate of all packs is copied to a free column of the table. There it
competes with the other columns, and if it wins, rows are routed by it like any other. The host
chooses the candidates, so it waits for the device at every level.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from tritonboost.backends.base import to_host
from tritonboost.features.catalogue import Catalogue
from tritonboost.features.combinations import CombinationRules, Proposals
from tritonboost.features.counting import KeyCounter
from tritonboost.features.derived import CountTable, Derived, Key, Part, Recipe, Statistic
from tritonboost.features.fitting import Meaning
from tritonboost.features.packing import locating, pack_tables
from tritonboost.grower.context import Context
from tritonboost.grower.packs import Packs
from tritonboost.grower.plan import Step
from tritonboost.grower.symmetric import SymmetricGrower
from tritonboost.schedule import OnHost, Stage
from tritonboost_kernels.categorical.records import Cells
from tritonboost_kernels.common.routing.reference import decode_candidate, decode_split
from tritonboost_kernels.records import Array, Bins


@dataclass
class Combining:
    """What the grower needs besides the context, and what it finds."""

    rules: CombinationRules
    counter: KeyCounter
    catalogue: Catalogue
    watched_codes: list[Array]  # of each evaluation set
    is_scouting: bool = False  # if so the trees are thrown away, and need no tables
    # Of each key that a tree has split on. Earlier trees' keys start with a gain of 0.
    gains: dict[Key, float] = field(default_factory=dict)


class _Nominee(NamedTuple):
    key: Key
    recipe: Recipe


class CombiningGrower(SymmetricGrower):
    """Grows one tree at a time."""

    def __init__(
        self, context: Context, combining: Combining, cuts: np.ndarray, watched: list[Bins]
    ) -> None:
        super().__init__(context, 1)
        self.combining, self.cuts, self.watched = combining, cuts, watched
        self.counter, self.catalogue = combining.counter, combining.catalogue
        self.locate_test = partial(_locate_in_bins, self.catalogue.meanings, cuts)
        self.count = partial(
            self.counter.count, values=self.bins.by_column.T, locate_test=self.locate_test
        )
        self.packs = Packs(
            context, self.counter, self.count, len(combining.rules.counted),
            context.parameters.ctr_memory_limit,
        )  # fmt: skip
        self.factors = self.backend.upload(np.ones(self.plan.n_features, np.float32))
        self.tables: dict[Key, CountTable] = {}

    def stages(self, outputs: slice) -> Iterator[Stage]:
        yield OnHost(partial(self.grow, outputs))
        yield partial(self.finish, outputs)

    def grow(self, outputs: slice) -> None:
        self.proposals = Proposals(self.combining.rules)
        self.nominees: dict[int, _Nominee] = {}
        self.filled: dict[int, Derived] = {}
        self.free = self.catalogue.first_free + outputs.start * len(self.plan.steps)
        self.bins.n_cuts[self.catalogue.first_free :] = 0
        super().grow(outputs)
        self.note_split()
        self.packs.end_tree()
        self.catalogue.add_tree(self.filled)

    def score_level(self, step: Step, batches: Sequence[Stage], outputs: slice) -> None:
        if self.note_split():
            self.nominate(step, batches)
        super().score_level(step, batches, outputs)

    def note_split(self) -> bool:
        """Whether the last level was split."""
        if not int(self.space.to_partition.size[0]):
            return False
        gain, split = decode_candidate(to_host(self.best))
        column, missing_left, boundary = decode_split(int(split[0]))
        if column in self.nominees:
            self.keep(column, float(gain[0]))
        else:
            threshold = float(self.cuts[column, boundary - 1]) if boundary else -np.inf
            self.proposals.note_split(self.catalogue.meanings[column], threshold, missing_left)
        return True

    def nominate(self, step: Step, batches: Sequence[Stage]) -> None:
        listed = [
            keys for of_base in self.proposals.by_base() for keys in self.packs.divide(of_base)
        ]
        if not listed:
            return
        bests = self.backend.zeros(len(listed), np.int64)
        factors = [
            self.score_pack(keys, step, batches, bests[index : index + 1])
            for index, keys in enumerate(listed)
        ]
        gains, splits = decode_candidate(to_host(bests))
        winner = int(gains.argmax())
        if gains[winner] > 0:
            feature = decode_split(int(splits[winner]))[0]
            place, recipe = divmod(feature, len(self.counter.recipes))
            key, column = listed[winner][place], self.free + len(self.nominees)
            bins = self.packs.fetch(listed[winner]).bins.by_column[feature]
            self.bins.by_column[column] = self.bins.by_row[:, column] = bins
            self.bins.n_cuts[column] = int(self.counter.highest[recipe])
            self.factors[column] = float(factors[winner][place])
            self.nominees[column] = _Nominee(key, self.counter.recipes[recipe])
            if self.context.groups is not None:
                is_member = self.combining.rules.groups_holding({part.column for part in key})
                self.context.groups[:, column] = self.backend.upload(is_member)

    def score_pack(
        self, keys: tuple[Key, ...], step: Step, batches: Sequence[Stage], best: Array
    ) -> np.ndarray:
        """Returns the keys' factors. A new key must earn the room that its table will take."""
        pack = self.packs.fetch(keys)
        is_known = [key in self.combining.gains for key in keys]
        sizes = np.array(pack.n_distinct) / self.counter.n_rows
        factors = np.where(is_known, 1, 1 / (1 + sizes)).astype(np.float32)
        for index, open_batch in enumerate(batches):
            open_batch()
            self.packs.score(pack, factors, self.space, step, best, resume=index > 0)
        return factors

    def keep(self, column: int, gain: float) -> None:
        """A nominee has won its level."""
        (key, recipe), combining = self.nominees[column], self.combining
        self.proposals.note_key(key)
        gradient_scale, hessian_scale = to_host(self.space.gradients.scales[0]).tolist()
        combining.gains[key] = (
            combining.gains.get(key, 0) + gain * hessian_scale / gradient_scale**2
        )
        if combining.is_scouting:
            return
        if key not in self.tables:
            self.tables[key] = self.counter.tabulate(self.count(key))
        self.filled[column] = statistic = Statistic(self.tables[key], recipe)
        if self.watched:
            tables = pack_tables(
                {statistic: column}, locating(self.counter.coded, self.locate_test)
            )
            tables = self.backend.upload_all(tables)
            for bins, codes in zip(self.watched, combining.watched_codes, strict=True):
                self.ops.look_up_statistics(tables, Cells(codes, bins.by_column.T), bins.by_row)
                bins.by_column[column] = bins.by_row[:, column]


def _locate_in_bins(meanings: Sequence[Meaning], cuts: np.ndarray, test: Part) -> Part:
    column = meanings.index(test.column)
    boundary = np.searchsorted(cuts[column], np.float32(test.threshold), "right")
    return test._replace(column=column, threshold=float(boundary))
