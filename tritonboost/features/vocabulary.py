"""Which of training's labels a later one is, when a file or a conversion has changed its type."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from tritonboost.data.categories import WAS_FLOAT32, WAS_TEXT, Coded, Label
from tritonboost.data.numerals import NUMERAL, TRUTHS
from tritonboost.features.derived import Features

_WIDENED_LENGTH = 15  # as a float64, a float32's 0.1 reads 0.10000000149011612


class Vocabulary:
    """The labels that one column had in training."""

    def __init__(self, codes: Mapping[Label, int]) -> None:
        self.codes = codes

    def respell(self, coded: Coded) -> Coded:
        """Spell each label as in training, where exactly one known label fits."""
        labels = list(coded.labels)
        for place in self.find_unseen(coded):
            if len(found := self.find_alike(str(labels[place]), coded.origin(place))) == 1:
                labels[place] = found[0]
        return coded._replace(labels=labels)

    def find_unseen(self, coded: Coded) -> list[int]:
        """The places of the labels that training did not spell so. A missing value is not one."""
        codes = self.codes
        return [
            at for at, each in enumerate(coded.labels) if each not in codes and each is not None
        ]

    def find_alike(self, label: str, origin: int) -> list[str]:
        """The known labels that an unseen one may stand for, one for each code.

        A number has lost its spelling, so 7 may be "007". Text has not, so "7" is not "007".
        """
        if (truth := TRUTHS.get(label.lower())) is not None:
            found = self._truths.get(truth) or self._known(str(truth))
        elif origin != WAS_TEXT:
            found = self._find_number(label, origin)
        elif label.endswith(".0"):  # as Python writes a whole float
            found = self._known(label[:-2]) if NUMERAL.fullmatch(label) else []
        else:
            found = self._known(f"{label}.0") if label.lstrip("-").isdecimal() else []
        if not found and label in ("0", "1"):
            found = self._truths.get(int(label), [])
        return list({self.codes[each]: each for each in found}.values()) if found else []

    @cached_property
    def has_only_names(self) -> bool:
        """Whether there are labels, and none of them is a numeral."""
        names = [each for each in self.codes if each is not None]
        return bool(names) and not any(map(NUMERAL.fullmatch, names))

    def _known(self, label: str) -> list[str]:
        return [label] if label in self.codes else []

    def _find_number(self, label: str, origin: int) -> list[str]:
        value = _value_of(label)
        if (found := self._numerals.get(value)) or isinstance(value, int):
            return found or []
        narrow = _narrow(value)
        alike = self._by_float32.get(float(narrow), [])
        if not self._needs_float64:  # as in release 1, which spelled every fraction as a float32
            return self._known(str(narrow)) or alike
        is_widened = float(narrow) == value and len(label) >= _WIDENED_LENGTH
        return alike if origin == WAS_FLOAT32 or is_widened else []

    @cached_property
    def _truths(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for label in self.codes:
            if label is not None and label.lower() in TRUTHS:
                found[TRUTHS[label.lower()]].append(label)
        return found

    @cached_property
    def _numerals(self) -> dict[float, list[str]]:
        """The numerals by value. Plain whole numbers, which may be millions, are left out."""
        found = defaultdict(list)
        for label in filter(None, self.codes):
            if (label[0] == "0" or not label.isdecimal()) and NUMERAL.fullmatch(label.strip()):
                found[_value_of(label.strip())].append(label)
        return found

    @cached_property
    def _fractions(self) -> list[float]:
        return [each for each in self._numerals if not (isinstance(each, int) or each.is_integer())]

    @cached_property
    def _needs_float64(self) -> bool:
        return any(
            each not in (float(_narrow(each)), float(str(_narrow(each))))
            for each in self._fractions
        )

    @cached_property
    def _by_float32(self) -> dict[float, list[str]]:
        found: dict[float, list[str]] = defaultdict(list)
        for each in self._fractions:
            found[float(_narrow(each))] += self._numerals[each]
        return found


def list_vocabularies(features: Features) -> dict[int, Vocabulary]:
    """A model's vocabulary for each categorical column. Empty if it hashes its labels."""
    if features.dialect.hashes_labels:
        return {}
    return {column: Vocabulary(own) for column, own in features.codes.items()}


def _value_of(numeral: str) -> float:
    """Parse a numeral. Whole numbers stay exact, up to a length that no numeric type exceeds."""
    return (
        int(numeral) if numeral.lstrip("+-").isdecimal() and len(numeral) < 400 else float(numeral)
    )


def _narrow(value: float) -> np.float32:
    with np.errstate(over="ignore"):
        return np.float32(value)
