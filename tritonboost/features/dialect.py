"""Where the library that a model came from reads X, or reports values, otherwise than we do."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from tritonboost.backends.base import Backend, to_host
from tritonboost.data.categories import Label, holds_labels, read_labels
from tritonboost.data.columns import CATEGORY, NUMBER, Columns
from tritonboost.data.frames import Frame, wrap
from tritonboost.data.numerals import NUMERAL
from tritonboost.data.numeric import unmask
from tritonboost.data.sparse import AbsentIsMissing
from tritonboost_kernels.records import Array


class Dialect(NamedTuple):
    """How an imported model's library reads X and reports values. The defaults are ours."""

    absent_is_missing: bool = False  # of the entries of a sparse matrix
    # For each categorical column of the training frame, the labels of the codes 0, 1 and so on.
    labels: tuple[tuple[Label, ...], ...] = ()
    # Whether those lists go to a frame's columns of labels in turn, whichever these are.
    goes_by_turn: bool = False
    hashes_labels: bool = False  # a label's code is its hash, so the model need not list it
    finishes_values: bool = False  # the last output, a deviation's logarithm, becomes a variance
    class_margin: float = 0.0  # the raw prediction past which the second class is chosen

    def translate(self, columns: Columns, source: Any) -> Any:
        """A matrix or `Frame` that means to us what `source` means to the library."""
        if self.absent_is_missing and hasattr(source, "toarray"):
            source = AbsentIsMissing.of(source)
        if not self.labels:
            return source
        labelled = columns.of_kind(CATEGORY)
        if isinstance(source, Frame):
            found = [
                column
                for column in range(columns.count)
                if not source.is_plain(column) and holds_labels(source.column(column))
            ]
            if self.goes_by_turn and set(found) & set(columns.of_kind(NUMBER)):
                source = _code_in_turn(source, columns, found, self.labels)
            elif labelled and all(map(source.is_plain, labelled)) and not found and self._has_names:
                source = _code_in_turn(source, columns, [], ())
            else:
                return source
        elif isinstance(source, np.ndarray) and self._are_labels(source, labelled):
            return source
        return _name_codes(source, labelled, self.labels) if labelled else source

    def finish(self, output: str, raw: Array, backend: Backend) -> Array:
        """The raw predictions that give the library's `output` under the model's link."""
        if output == "class" and self.class_margin:
            return raw - self.class_margin
        if output == "value" and self.finishes_values:
            variance = backend.zeros((len(raw), 1), np.float64)
            backend.ops.apply_link("exponent", 2 * raw[:, -1:], variance)
            raw[:, -1:] = variance
        return raw

    def _are_labels(self, matrix: np.ndarray, labelled: list[int]) -> bool:
        if matrix.dtype != object:
            return matrix.dtype.kind not in "biuf"
        cells = matrix[:, labelled].flat
        return not self._has_names or any(isinstance(cell, str) for cell in cells)

    @property
    def _has_names(self) -> bool:
        """Whether some label is no numeral, so that a table of only numbers must hold codes."""
        labels = (each for own in self.labels for each in own if each is not None)
        return not all(map(NUMERAL.fullmatch, labels))


OURS = Dialect()


def _code_in_turn(
    frame: Frame, columns: Columns, labelled: list[int], lists: Sequence[Sequence[Label]]
) -> np.ndarray:
    """The frame as numbers, with labels coded by `lists`. As in LightGBM, others are missing."""
    if len(labelled) != len(lists):
        raise ValueError(
            f"The model was trained on {len(lists)} column(s) of categories, but X has labels in "
            f"{[columns.label(each) for each in labelled]}."
        )
    matrix, listed = np.empty(frame.shape), dict(zip(labelled, lists, strict=True))
    for column in range(columns.count):
        if column in listed:
            known = {label: code for code, label in enumerate(listed[column])}
            coded = read_labels(frame.column(column), columns.label(column))
            matrix[:, column] = np.take(
                [known.get(label, np.nan) for label in coded.labels], coded.codes
            )
        elif frame.is_plain(column):
            matrix[:, column] = wrap(frame.column(column)).cast(nw.Float64).to_numpy()
        else:
            raise TypeError(f"Column {columns.label(column)!r} is not numeric.")
    return matrix


def _name_codes(matrix: Any, labelled: list[int], lists: Sequence[Sequence[Label]]) -> np.ndarray:
    """The matrix as Python objects, with labels in place of the codes."""
    matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
    matrix = to_host(unmask(matrix))
    cells = matrix.astype(object)
    for column, labels in zip(labelled, lists, strict=True):
        codes, places = np.unique(matrix[:, column].astype(np.float64), return_inverse=True)
        cells[:, column] = np.array([_name(code, labels) for code in codes], object)[places]
    return cells


def _name(code: float, labels: Sequence[Label]) -> Label:
    if math.isnan(code):
        return None
    return labels[int(code)] if 0 <= code < len(labels) else f"unlisted code {code:.0f}"
