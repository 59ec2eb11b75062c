"""One tree, from left to right: a column for each depth and a row for each end of a branch."""

from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from tritonboost.model.questions import Questions
from tritonboost.model.trees import Trees
from tritonboost.parameters import (
    check,
    integers,
)
from tritonboost.plot.canvas import LITERAL, open_axes
from tritonboost.plot.subject import join_title, name_column, name_label, name_output, read_model

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DEPTH = 32
_LONGEST_SIDE = 100 * 72  # in points; viewers struggle with larger images
_MARGIN_INCHES = 0.2, 0.5
_LINE_LETTERS, _LONGEST_NAME = 28, 26
_FONT_POINTS, _LEAST_POINTS = 9.0, 6.5
# Lengths on the page are in units of the font's size.
_LINE, _PADDING, _GAP = 1.25, 0.4, 8.0


class _ShortQuestions(Questions):
    """With names and lists cut to fit a box."""

    most_labels = 3

    def name_column(self, column: int) -> str:
        """The column's name, on one line."""
        return name_column(self._ensemble.columns, column, _LONGEST_NAME)

    def name_label(self, label: object) -> str:
        """The label in quotes, on one line."""
        return name_label(label)


class _Box(NamedTuple):
    lines: list[str]
    depth: int
    row: float
    colour: Any
    branches: list[tuple[str, "_Box"]]


class _Page(NamedTuple):
    boxes: list[_Box]
    starts: np.ndarray  # of each depth's column
    pitch: float  # from row to row
    size: np.ndarray  # width and height


def tree(model: Any, index: int = 0, *, max_depth: int = 4, ax: "Axes | None" = None) -> "Axes":
    """Draw tree number `round * n_outputs + output` of a `Model` or a fitted estimator.

    With vector leaves a round has one tree, and a leaf shows the range of its values.
    A new figure grows to fit the tree. It is cut at `max_depth`, or sooner where it could not be
    read, and the title says so.
    """
    ensemble = read_model(model)._ensemble
    if not (n_trees := len(ensemble.trees.sizes)):
        raise ValueError("The model has no trees.")
    index = check("index", index, integers(0, n_trees - 1))
    max_depth = check("max_depth", max_depth, integers(1))
    nodes, is_new = ensemble.trees.between(index, index + 1), ax is None
    depth, ax = int(nodes.depths.max()), open_axes(ax, 1, 1)

    room = np.full(2, _LONGEST_SIDE) if is_new else np.array(ax.bbox.size) * 72 / ax.figure.dpi
    for cut in range(min(max_depth, _MOST_DEPTH, max(depth, 1)), 0, -1):
        page = _measure_page(_lay_out(nodes, _ShortQuestions(ensemble), cut))
        if (points := min(_FONT_POINTS, *room / page.size)) >= _LEAST_POINTS:
            break
    if is_new:
        inches = np.maximum(page.size * points / 72, (3, 0)) + _MARGIN_INCHES
        cast("Figure", ax.figure).set_size_inches(*inches)
    _draw(page, points, ax)
    title = join_title(
        f"Tree {index}",
        "" if nodes.has_vector_leaves else name_output(ensemble, index % len(ensemble.bias)),
        f"cut at depth {cut} of {depth}" if cut < depth else "",
    )
    ax.set_title(title, **LITERAL)
    return ax


def _lay_out(nodes: Trees, questions: Questions, max_depth: int) -> list[_Box]:
    boxes, rows = [], count()
    largest = np.abs(nodes.value[nodes.left == 0]).max() or 1

    def place(node: int, depth: int) -> _Box:
        if not (left := int(nodes.left[node])) and nodes.has_vector_leaves:
            lines = [f"leaf {node}: {_span(nodes.value[node])}", f"cover {nodes.cover[node]:.4g}"]
            box = _Box(lines, depth, next(rows), "#e8e8e8", [])
        elif not left:
            lines = [f"leaf {node}: {nodes.value[node]:+.4g}", f"cover {nodes.cover[node]:.4g}"]
            box = _Box(lines, depth, next(rows), _tint(nodes.value[node] / largest), [])
        elif depth == max_depth:
            values = _leaf_values(nodes, node)
            lines = [f"{len(values):,} leaves", _span(np.array(values))]
            box = _Box(lines, depth, next(rows), "#e8e8e8", [])
        else:
            question = questions.ask(
                int(nodes.feature[node]), float(nodes.threshold[node]),
                bool(nodes.default_left[node]),
            )  # fmt: skip
            branches = []
            for answer, is_left in ("yes", question.yes_is_left), ("no", not question.yes_is_left):
                label = answer + f", {question.missing}" * (is_left == question.missing_is_left)
                branches.append((label, place(left if is_left else left + 1, depth + 1)))
            row = sum(child.row for _, child in branches) / 2
            box = _Box(_wrap(question.phrases), depth, row, "white", branches)
        boxes.append(box)
        return box

    place(0, 0)
    return boxes


def _span(values: np.ndarray) -> str:
    return f"{values.min():+.3g} to {values.max():+.3g}"


def _leaf_values(nodes: Trees, root: int) -> list[float]:
    below = [root]
    for node in below:
        below += [left, left + 1] if (left := int(nodes.left[node])) else []
    return [nodes.value[node] for node in below if not nodes.left[node]]


def _tint(share: float) -> tuple[float, ...]:
    """A colour from blue at -1 through white to red at 1, light enough to read on."""
    full = (1, 0.62, 0.6) if share > 0 else (0.55, 0.75, 1)
    return tuple(1 - abs(share) * (1 - each) for each in full)


def _wrap(phrases: list[str]) -> list[str]:
    lines = phrases[:1]
    for phrase in phrases[1:]:
        if len(lines[-1]) + len(phrase) < _LINE_LETTERS:
            lines[-1] += f" {phrase}"
        else:
            lines.append(phrase)
    return lines


def _measure_page(boxes: list[_Box]) -> _Page:
    widest = np.zeros(max(box.depth for box in boxes) + 1)
    np.maximum.at(widest, [box.depth for box in boxes], list(map(_measure_width, boxes)))
    starts = np.cumsum([0, *(widest + _GAP)])
    # A question has at least two rows to itself, and an end has two lines.
    pitch = _LINE * max(2, max(len(box.lines) for box in boxes) / 2) + 3 * _PADDING
    n_rows = max(box.row for box in boxes) + 1
    return _Page(boxes, starts, pitch, np.array([starts[-1] - _GAP + 2, n_rows * pitch]))


def _draw(page: _Page, points: float, ax: "Axes") -> None:
    boxes, starts, pitch, size = page
    style: dict[str, Any] = {"fontsize": points, "linespacing": 1.15, **LITERAL}
    for box in boxes:
        frame = {"boxstyle": f"round,pad={_PADDING}", "fc": box.colour, "ec": "grey", "lw": 0.8}
        start, text = starts[box.depth], "\n".join(box.lines)
        ax.text(start + _PADDING, box.row, text, va="center", color="black", bbox=frame, **style)
        for label, child in box.branches:
            stop = starts[child.depth]
            fork = stop - _GAP + 0.7
            path = [start + 1, fork, fork, stop + 1], [box.row, box.row, child.row, child.row]
            ax.plot(*path, color="grey", linewidth=0.8)
            small = {**style, "fontsize": 0.85 * points}
            ax.text(fork + 0.4, child.row - 0.15 / pitch, label, va="bottom", **small)
    ax.set_xlim(-1, size[0] - 1)
    ax.set_ylim(size[1] / pitch - 0.5, -0.5)
    ax.set_axis_off()


def _measure_width(box: _Box) -> float:
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=1)
    widths = (text_to_path.get_text_width_height_descent(each, font, False) for each in box.lines)
    return 1.05 * max(width for width, _, _ in widths) + 2 * _PADDING  # hinting widens small text
