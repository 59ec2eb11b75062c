"""A split as a question about the user's columns."""

import math
from typing import NamedTuple

import numpy as np

from tritonboost.features.arithmetic import OPERATIONS, Arithmetic
from tritonboost.features.class_margins import count_class_margins
from tritonboost.features.derived import (
    Component,
    Ctr,
    Key,
    LevelScale,
    Masked,
    Nonzero,
    OneHot,
    PredictorScore,
    Subset,
    TargetStatistic,
    WordFlag,
)
from tritonboost.features.embeddings import Discriminant
from tritonboost.features.text import TokenCounts
from tritonboost.model.ensemble import Ensemble
from tritonboost_kernels.categorical.records import CATEGORY, EQUALS

_AVERAGES = {
    "rate": "rate of y{}", "mean": "mean of y{}", "rank": "mean rank of y{}",
    "residual": "mean residual{}", "ratio": "y{} over expected",
}  # fmt: skip


class Question(NamedTuple):
    """A split's text, and the sides that "yes" and missing values go to."""

    phrases: list[str]  # a line may break between them
    yes_is_left: bool = True
    missing_is_left: bool | None = None  # None if that depends on more than this split
    missing: str = "missing"


class Questions:
    """Puts the splits of one model into words, with all names and labels in full."""

    most_labels: int | None = None  # that are listed of a set

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble

    def ask(self, feature: int, threshold: float, default_left: bool) -> Question:
        """Describe a split on one of the trees' features by the user's columns and labels."""
        n_columns, derived = self._ensemble.columns.count, self._ensemble.features.derived
        match feature if feature < n_columns else derived[feature - n_columns]:
            case OneHot(column, code):
                is_missing = self._labels(column, {code}) == [None]
                return Question(self._equality(column, code), False, not is_missing)
            case WordFlag(column, token):
                return Question(
                    [self.name_column(column), f"has {self.name_label(token)}"], False, True
                )
            case Subset(column, codes):
                return Question(self._membership(column, codes), False, default_left)
            case TargetStatistic(source, index):
                test = self._level(source.scales[index], threshold)
                return Question([test, *self._key(source.key)])
            case Ctr() as statistic:
                test = self._statistic(statistic, threshold)
                return Question([test, *self._key(statistic.source.key)])
            case PredictorScore() as output:
                return Question([*self._output(output), f"< {threshold:.4g}"])
            case Nonzero(column) | Masked(column):
                phrases = [self.name_column(column), f"< {self._spell(column, threshold)}"]
                return Question(phrases, True, default_left, "missing, 0")
        only_missing = threshold == -math.inf and default_left
        test = "is missing" if only_missing else f"< {self._spell(feature, threshold)}"
        return Question([self.name_column(feature), test], True, default_left)

    def name_column(self, column: int) -> str:
        """How one of the user's columns is written."""
        names = self._ensemble.columns.names
        return f"column {column}" if names is None else names[column]

    def name_label(self, label: object) -> str:
        """How a category, a word or a class is written."""
        return f"“{label}”"

    def _spell(self, column: int, threshold: float) -> str:
        breaks = (self._ensemble.columns.breaks or {}).get(column)
        return _spell(threshold) if breaks is None else breaks.spell(threshold)

    def _labels(self, column: int, codes: set[int]) -> list[str | None]:
        known = self._ensemble.features.codes[column]
        return [label for label, code in known.items() if code in codes]

    def _equality(self, column: int, code: int) -> list[str]:
        label = (self._labels(column, {code}) or ["?"])[0]  # an imported file may not name it
        return [
            self.name_column(column),
            "is missing" if label is None else f"= {self.name_label(label)}",
        ]

    def _membership(self, column: int, codes: tuple[int, ...]) -> list[str]:
        members = list(map(str, codes))
        if column in self._ensemble.features.codes:
            members = list(map(self.name_label, self._labels(column, set(codes))))
        if (most := self.most_labels) and len(members) > most:
            members[most - 1 :] = [f"{len(members) - most + 1} more"]
        listed = [f"{each}," for each in members[:-1]] + members[-1:]
        return [self.name_column(column), "is among", *listed]

    def _key(self, key: Key) -> list[str]:
        phrases: list[str] = []
        for component in key:
            first, *others = self._component(component)
            phrases += [f"& {first}" if phrases else f"by {first}", *others]
        return phrases

    def _level(self, scale: LevelScale, threshold: float) -> str:
        """Spell a threshold on a statistic's levels as one on the statistic itself."""
        if not 0 < threshold <= len(scale.cuts):
            return f"statistic < {threshold:.4g}"
        cut, n_outputs = scale.cuts[math.ceil(threshold) - 1], len(self._ensemble.bias)
        if scale.measure == "count":
            return f"count of rows < {cut:,.0f}"
        classes = self._ensemble.classes
        if scale.measure == "rate" and self._ensemble.is_multilabel:
            return f"rate of label {scale.output} < {cut:.4g}"
        if scale.measure == "rate" and classes is not None and scale.output < n_outputs:
            return f"rate of {self.name_label(classes[scale.output - n_outputs])} < {cut:.4g}"
        amount = _AVERAGES[scale.measure].format(f"[{scale.output}]" if n_outputs > 1 else "")
        return f"{amount} < {cut:.4g}"

    def _statistic(self, statistic: Ctr, threshold: float) -> str:
        """Like `_level`, for file format 1, whose rates and ranks have 16 levels or 254."""
        formula = statistic.formula
        if not (formula.is_whole and 0 < threshold < 256):
            return f"statistic < {threshold:.4g}"
        level = math.ceil(threshold)
        if formula.channel < 0:
            doublings, quarters = divmod(level - 1, 4)
            return f"count of rows < {math.ceil(2**doublings * (1 + quarters / 4)):,}"
        n_channels, classes = len(statistic.source.counts) - 1, self._ensemble.classes
        if classes is not None and n_channels == count_class_margins(len(classes)):
            amount = f"rate of {self.name_label(classes[formula.channel - n_channels])}"
        else:
            amount = f"mean rank of y{f'[{formula.channel}]' if n_channels > 1 else ''}"
        return f"{amount} < {level / (16 if formula.strength == 1 else 254):.4g}"

    def _component(self, component: Component) -> list[str]:
        if component.kind == CATEGORY:
            return [self.name_column(component.column)]
        name = self.name_column(component.column)
        test = f"< {self._spell(component.column, component.threshold)}"
        if component.kind == EQUALS:
            name, test = self._equality(component.column, component.code)
        elif component.threshold == -math.inf:
            test = "is missing"
        return [f"({name}", f"{test})"]

    def _output(self, output: PredictorScore) -> list[str]:
        source, index = output.source, output.index
        if isinstance(source, Arithmetic):
            first, second = map(self.name_column, source.columns)
            return [first, f"{list(OPERATIONS)[index]} {second}"]
        method = "discriminant" if isinstance(source, Discriminant) else "neighbours' vote"
        width = source.width
        if isinstance(source, TokenCounts):
            n_margins = count_class_margins(len(source.texts))
            method, width = "Naive Bayes", n_margins
            if index >= n_margins:
                method, index, width = "BM25", index - n_margins, len(source.texts)
        # Counted from the end, since of two classes only the second may have a score.
        classes, target = self._ensemble.classes, f"quarter {index + 1} of y"
        if classes is not None and width <= len(classes):
            target = self.name_label(classes[index - width])
        return [f"{self.name_column(source.columns[0])}:", method, f"for {target}"]


def _spell(threshold: float) -> str:
    """The threshold with the fewest digits that tell it from every other float32."""
    return str(np.float32(threshold)).removesuffix(".0")
