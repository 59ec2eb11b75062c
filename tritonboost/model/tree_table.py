"""A model's trees as a table with a row for each node."""

import math

import numpy as np

from tritonboost.data.breaks import NUMBERS
from tritonboost.features.derived import Masked, Nonzero
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.questions import Questions


def tabulate_trees(ensemble: Ensemble, rounds: range) -> dict[str, np.ndarray]:
    """The columns by name, (nodes,) each. `docs/serving.md` says what they hold."""
    per_round, columns = ensemble.trees_per_round, ensemble.columns
    trees = ensemble.trees.between(rounds.start * per_round, rounds.stop * per_round)
    tree, is_split = np.repeat(np.arange(len(trees.sizes)), trees.sizes), trees.left > 0
    feature, condition = np.full((2, len(tree)), None, object)
    yes, no, missing = np.full((3, len(tree)), -1)
    threshold = np.full(len(tree), np.nan)

    questions = Questions(ensemble)
    names = [" & ".join(map(questions.name_column, each)) for each in ensemble.columns_read()]
    splits = (each[is_split].tolist() for each in (trees.feature, trees.threshold, trees.left))
    for node, index, cut, left in zip(np.flatnonzero(is_split), *splits, strict=True):
        question = questions.ask(index, cut, bool(trees.default_left[node]))
        feature[node], condition[node] = names[index], " ".join(question.phrases)
        yes[node], no[node] = (left, left + 1) if question.yes_is_left else (left + 1, left)
        if question.missing_is_left is not None:
            missing[node] = left + (not question.missing_is_left)
        if index < columns.count:
            threshold[node] = _as_given(ensemble, index, cut)
        elif isinstance(own := ensemble.features.derived[index - columns.count], Nonzero | Masked):
            threshold[node] = _as_given(ensemble, own.column, cut)
            condition[node] += ", with 0 as missing"
    values = {"value": trees.value}
    if trees.has_vector_leaves:
        values = {f"value_{output}": own for output, own in enumerate(trees.value.T)}
    return {
        "tree": tree + rounds.start * per_round,
        "node": np.arange(len(tree)) - trees.roots[tree],
        "depth": trees.depths.copy(),
        "feature": feature,
        "condition": condition,
        "threshold": threshold,
        "yes": yes,
        "no": no,
        "missing": missing,
        **{name: np.where(is_split, np.nan, own) for name, own in values.items()},
        "gain": np.where(is_split, trees.gain, np.nan),
        "cover": trees.cover.astype(np.float64),
    }


def _as_given(ensemble: Ensemble, column: int, threshold: float) -> float:
    """A threshold on the column's own scale, where the trees see its ranks. NaN for a time."""
    if (breaks := (ensemble.columns.breaks or {}).get(column)) is None:
        return threshold
    return float(breaks.spell(threshold)) if breaks.unit == NUMBERS else math.nan
