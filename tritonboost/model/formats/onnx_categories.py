"""The part of an ONNX graph that computes the trees' features from numbers and labels."""

from typing import Any

import numpy as np

from tritonboost.data.categories import WAS_TEXT
from tritonboost.data.columns import NUMBER
from tritonboost.features.derived import Component
from tritonboost.features.vocabulary import Vocabulary
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.label_tables import (
    Axis,
    LabelTable,
    code_places,
    list_known_labels,
    tabulate,
)

# A tensor of strings has no missing value. The last three are what Python makes of one.
_MISSING_SPELLINGS = "", "nan", "None", "<NA>"
_FLOAT, _INT64 = 1, 7  # ONNX's numbers for these types
_MODULUS = 1 << 62  # ONNX does not say that sums wrap around, so hashes lose their top two bits


class FeatureGraph:
    """Steps from the inputs `X` and `categories` to `features`: X's columns, then the derived."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.steps: list[Any] = []
        self._numeric, self._labels = ensemble.columns.of_kind(NUMBER), list_known_labels(ensemble)
        self._axes: dict[Axis, str] = {}
        self._found: dict[object, str] = {}
        codes, parts = code_places(ensemble, self._labels), ["X"] if self._numeric else []
        for feature in ensemble.features.derived:
            table, source = tabulate(feature, codes), getattr(feature, "source", feature)
            if source not in self._found:  # a key's statistics share one search
                self._found[source] = self._find(table)
            parts.append(self._add("Gather", self._constant(table.values), self._found[source]))
        if not parts:  # trees without splits still need to know the number of rows
            parts = [self._add("Cast", self._index(min(self._labels)), to=_FLOAT)]
        self.features = self._add("Concat", *parts, axis=1)

    def _find(self, table: LabelTable) -> str:
        """int64 (rows, 1): each row's place among the table's values."""
        total, *others = (
            self._add("Gather", self._constant(terms % _MODULUS), self._index(axis))
            for axis, terms in table.terms.items()
        )
        for term in others:
            total = self._add("Mod", self._add("Add", total, term), self._constant(_MODULUS))
        return self._add(
            "LabelEncoder", total, domain="ai.onnx.ml", default_int64=len(table.hashes),
            keys_int64s=(table.hashes % _MODULUS).tolist(), values_int64s=range(len(table.hashes)),
        )  # fmt: skip

    def _index(self, axis: Axis) -> str:
        """int64 (rows, 1): each row's place on an axis."""
        if axis not in self._axes:
            self._axes[axis] = self._test(axis) if isinstance(axis, Component) else self._code(axis)
        return self._axes[axis]

    def _test(self, part: Component) -> str:
        column = self._constant([self._numeric.index(part.column)])
        compared = (
            self._add("Gather", "X", column, axis=1),
            self._constant(np.float32(part.threshold)),
        )
        if part.code == 1:  # a missing number is below
            return self._add("Cast", self._add("GreaterOrEqual", *compared), to=_INT64)
        return self._add("Cast", self._add("Not", self._add("Less", *compared)), to=_INT64)

    def _code(self, column: int) -> str:
        labels, position = self._labels[column], list(self._labels).index(column)
        places = _place_spellings(labels)
        return self._add(
            "LabelEncoder", self._add("Gather", "categories", self._constant([position]), axis=1),
            domain="ai.onnx.ml", default_int64=len(labels) + 1,
            keys_strings=list(places), values_int64s=list(places.values()),
        )  # fmt: skip

    def _constant(self, value: Any) -> str:
        from onnx import numpy_helper

        return self._add("Constant", value=numpy_helper.from_array(np.asarray(value)))

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        from onnx import helper

        name = f"step_{len(self.steps)}"
        self.steps.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


def _place_spellings(labels: list[str]) -> dict[str, int]:
    """The place of each string that is a label, that we would match to one, or that is missing."""
    places = {label: place for place, label in enumerate(labels)}
    vocabulary, others = Vocabulary(dict(places.items())), {}
    respelled = (each[:-2] if each.endswith(".0") else f"{each}.0" for each in labels)
    for spelling in *respelled, "0", "1", "True", "False", "true", "false":
        if len(found := vocabulary.find_alike(spelling, WAS_TEXT)) == 1:
            others[spelling] = places[found[0]]
    return dict.fromkeys(_MISSING_SPELLINGS, len(labels)) | others | places
