"""Which combinations to try after some trees, and which of them to keep.

A candidate is a *base* with one more categorical column. A base is a key that the trees could use,
or the answers to the first numeric and one-hot splits of one of them. The best of those
answers are also added to the keys.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, product

import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.features.counting import Pack, sum_squares
from tritonboost.features.derived import (
    Component,
    Derived,
    Key,
    OneHot,
    TargetStatistic,
    complexity,
    make_key,
)
from tritonboost.features.units import Units
from tritonboost.model.trees import Trees
from tritonboost_kernels.categorical.records import AT_LEAST, CATEGORY, EQUALS, MeanTerms
from tritonboost_kernels.common.exact_sum.reference import read_sums
from tritonboost_kernels.records import N_BUCKETS

_BASES_OF_TESTS, _ADDED_TESTS = 8, 2
_LEAST_SCORE = 6  # chance exceeds it in under 1% of candidates
_MOST_USES = 5  # of a column among the winners of one step, or they would all say the same


@dataclass(frozen=True)
class CombinationRules:
    """What the user's parameters allow."""

    counted: list[int]  # the columns that may be added
    max_complexity: int
    monotone: np.ndarray  # these two are over the user's columns
    groups: np.ndarray

    def allow(self, key: Key) -> bool:
        """Whether one group of the interaction constraints holds all the key's columns."""
        columns = [component.column for component in key]
        return not len(self.groups) or bool(self.groups[:, columns].all(axis=1).any())


def propose(
    trees: Trees,
    features: Sequence[int | Derived],
    known: Sequence[Key],
    n_bases: int,
    rules: CombinationRules,
) -> dict[Key, tuple[Key, Key]]:
    """List candidate keys, each with its base and what was added. `trees` must be symmetric.

    The `n_bases` of the `known` keys that gained most are extended, and the best sets of tests.
    """
    of_keys, of_tests = _sum_gains(trees, features, rules.monotone)
    open_keys = (key for key in known if complexity(key) < rules.max_complexity)
    bases = sorted(open_keys, key=lambda key: -of_keys[key])[:n_bases]
    tests = sorted(of_tests, key=lambda key: -of_tests[key])[:_BASES_OF_TESTS]
    columns = [(Component(CATEGORY, column),) for column in rules.counted]
    candidates: dict[Key, tuple[Key, Key]] = {}
    seen = set(known)
    for halves in chain(product(bases + tests, columns), product(bases, tests[:_ADDED_TESTS])):
        if (key := make_key(chain(*halves))) not in seen and rules.allow(key):
            candidates.setdefault(key, halves)
    return candidates


def score_keys(pack: Pack, gradients: MeanTerms, units: Units, backend: Backend) -> list[float]:
    """How surely each key's labels differ in their gradients: a squared t statistic, or 0."""
    if not units.lists_outcomes:
        buckets = backend.zeros((len(pack.keys), 2, N_BUCKETS), np.int64)
        backend.ops.sum_agreements(pack.counts, gradients.scales, buckets)
        total, squares = read_sums(to_host(buckets)).T
        return (np.maximum(total, 0) * (total / np.where(squares > 0, squares, 1))).tolist()
    # A label may be a single unit, with no other to agree with. But the counts show the noise.
    between, within = np.cumsum(sum_squares(pack, gradients, backend), axis=1)[:, -1].T
    n_labels = pack.count_labels()
    chi_square = between * (units.n_observations - n_labels) / np.where(within > 0, within, np.inf)
    return (np.maximum(chi_square - n_labels, 0) ** 2 / (2 * n_labels)).tolist()


def choose_winners(
    candidates: Mapping[Key, tuple[Key, Key]], most: int, score: Callable[[list[Key]], list[float]]
) -> list[Key]:
    """The candidates that score highest beyond what their two halves score alone."""
    keys = list({*candidates, *(half for halves in candidates.values() for half in halves)})
    scores = dict(zip(keys, score(keys), strict=True))
    gains = {key: scores[key] - scores[a] - scores[b] for key, (a, b) in candidates.items()}
    winners: list[Key] = []
    uses: Counter[Component] = Counter()
    for key in sorted(gains, key=lambda key: -gains[key]):
        if len(winners) == most or gains[key] < _LEAST_SCORE:
            break
        columns = [component for component in key if component.kind == CATEGORY]
        if all(uses[component] < _MOST_USES for component in columns):
            winners.append(key)
            uses.update(columns)
    return winners


def _sum_gains(
    trees: Trees, features: Sequence[int | Derived], monotone: np.ndarray
) -> tuple[Counter[Key], Counter[Key]]:
    """Total the gains of the splits on each key, and of those that complete each set of tests."""
    of_keys: Counter[Key] = Counter()
    of_tests: Counter[Key] = Counter()
    tests: list[Component] = []
    for is_root, number, missing_left, threshold, gain in _list_levels(trees):
        tests, feature = [] if is_root else tests, features[number]
        if isinstance(feature, TargetStatistic):
            of_keys[feature.source.key] += gain
            continue
        if isinstance(feature, OneHot):
            tests.append(Component(EQUALS, feature.column, feature.code))
        # Through a key, a constrained column could move predictions either way.
        elif isinstance(feature, int) and not monotone[feature]:
            tests.append(Component(AT_LEAST, feature, missing_left, threshold))
        else:
            continue
        of_tests[make_key(tests)] += gain
    return of_keys, of_tests


def _list_levels(trees: Trees) -> Iterator[tuple]:
    """For each level that splits: whether it is a root, its split's fields, and its total gain."""
    index = np.arange(len(trees.left)) - np.repeat(trees.roots[:-1], trees.sizes)
    firsts = np.flatnonzero(index & (index + 1) == 0)
    running, splits = np.cumsum(np.insert(trees.gain, 0, 0)), trees.left[firsts] > 0
    gains = np.diff(running[np.append(firsts, len(index))])[splits]
    fields = index == 0, trees.feature, trees.default_left, trees.threshold
    return zip(*(each[firsts[splits]].tolist() for each in fields), gains.tolist(), strict=True)
