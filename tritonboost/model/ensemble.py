"""Everything that a model is, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from scipy.sparse import csr_array

from tritonboost.backends.threads import call_in_threads
from tritonboost.data.categories import Label
from tritonboost.data.columns import Columns
from tritonboost.features.derived import Derived, Features, columns_of
from tritonboost.features.transform import Transformer
from tritonboost.features.vocabulary import Vocabulary, list_vocabularies
from tritonboost.model.forest import pack_forest, place_inputs
from tritonboost.model.trees import Trees
from tritonboost_kernels.prediction.evaluate.forest import Forest

LINKS = ("identity", "sigmoid", "softmax", "exponent", "square")


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A model's trees, bias, link, input columns and derived features. Immutable."""

    trees: Trees  # tree t adds to output t % outputs, or with vector leaves to all
    bias: np.ndarray  # float64 (outputs,)
    objective: str
    link: str
    columns: Columns
    classes: np.ndarray | None  # with several labels, the two values that each one takes
    best_iteration: int | None = None  # after early stopping, the last round used by default
    best_score: float | None = None
    features: Features = field(default_factory=Features)
    quantile_levels: tuple[float, ...] = ()  # if given, a row's values are put in their order
    aft_noise: tuple[str, float] | None = None  # under an AFT loss, its distribution and scale
    # The columns in which a sparse training matrix left out entries. No file holds this, since the
    # matrix's dense form must give the same one.
    sparse_columns: tuple[int, ...] = ()
    # The labels of the categorical columns that no tree reads. No file holds these either, but
    # XGBoost accepts such a column only if an export lists them.
    unused_codes: Mapping[int, Mapping[Label, int]] | None = None

    @property
    def trees_per_round(self) -> int:
        """One for each output, or just one if the leaves are vectors."""
        return 1 if self.trees.has_vector_leaves else len(self.bias)

    @property
    def n_rounds(self) -> int:
        """The number of boosting rounds."""
        return len(self.trees.sizes) // self.trees_per_round

    @property
    def is_multilabel(self) -> bool:
        """Whether it is a classifier whose outputs are labels, of which a row may have any."""
        return self.classes is not None and self.link == "sigmoid" and len(self.bias) > 1

    @property
    def default_rounds(self) -> range:
        """The rounds that predictions use: through the best one after early stopping, else all."""
        return range(self.n_rounds if self.best_iteration is None else self.best_iteration + 1)

    @cached_property
    def forest(self) -> Forest:
        """The trees, packed for the prediction ops."""
        return pack_forest(self.trees, self.features, self.columns.count)

    @cached_property
    def transformer(self) -> Transformer:
        """The object that computes the derived features from a block of input rows."""
        return Transformer(
            self.features, place_inputs(self.features, self.columns.count), self.columns.count
        )

    @cached_property
    def vocabularies(self) -> dict[int, Vocabulary]:
        """The labels or tokens that the model knows, by input column."""
        return list_vocabularies(self.features)

    def columns_read(self) -> list[tuple[int, ...]]:
        """For each feature that trees can split on, the input columns that it is computed from."""
        features: list[int | Derived] = [*range(self.columns.count), *self.features.derived]
        return list(map(columns_of, features))

    def between(self, start: int, stop: int) -> "Ensemble":
        """Keep rounds `start` to `stop - 1`, and the derived features they use, in order of use."""
        trees = self.trees.between(start * self.trees_per_round, stop * self.trees_per_round)
        if not (self.features.derived or self.features.codes):
            return replace(self, trees=trees)
        n_columns = self.columns.count
        used, first = np.unique(trees.feature[trees.feature >= n_columns], return_index=True)
        used = used[np.argsort(first)]
        number = np.arange(n_columns + len(self.features.derived), dtype=np.int32)
        number[used] = n_columns + np.arange(len(used))
        derived = tuple(self.features.derived[index] for index in used - n_columns)
        read = {column for each in derived for column in columns_of(each)}
        codes = {column: own for column, own in self.features.codes.items() if column in read}
        trees = replace(trees, feature=number[trees.feature])
        known = {**(self.unused_codes or {}), **self.features.codes}
        return replace(
            self, trees=trees, features=Features(derived, codes, self.features.dialect),
            unused_codes={column: own for column, own in known.items() if column not in read},
        )  # fmt: skip


def pack_together(ensembles: Sequence[Ensemble]) -> None:
    """Make the `forest` of models that are all about to predict, several at a time."""

    def pack(each: Ensemble) -> None:
        # Not by reading `forest`: in Python 3.11 all instances would wait for one lock. `replace`
        # makes trees whose cached depths are dropped afterwards, which saves memory.
        vars(each)["forest"] = pack_forest(replace(each.trees), each.features, each.columns.count)

    call_in_threads([partial(pack, each) for each in ensembles])


def share_among_columns(read: Sequence[tuple[int, ...]], n_columns: int) -> csr_array:
    """A sparse (features, columns) matrix that divides each feature equally among its columns.

    `read` lists the input columns of each feature.
    """
    sizes = np.array([len(each) for each in read])
    entries = np.repeat(1 / sizes, sizes), np.concatenate(read), np.cumsum([0, *sizes])
    return csr_array(entries, (len(read), n_columns))
