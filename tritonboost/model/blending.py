"""A weighted sum of models' margins, as one model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tritonboost.data.categories import Label
from tritonboost.features.derived import Derived, Features
from tritonboost.model.ensemble import Ensemble
from tritonboost.model.trees import Trees


def blend_ensembles(members: Sequence[tuple[Ensemble, float]]) -> Ensemble:
    """The model with all of the members' default rounds, and their leaves scaled by their weights.

    The members must have the same columns and outputs, and give a label the same code.
    """
    first = members[0][0]
    n_columns, numbers = first.columns.count, dict[Derived, int]()
    parts, bias = [], np.zeros_like(first.bias)
    codes: dict[int, Mapping[Label, int]] = {}
    for member, weight in members:
        trees = (member := member.between(0, len(member.default_rounds))).trees
        derived = (numbers.setdefault(each, len(numbers)) for each in member.features.derived)
        number = np.array([*range(n_columns), *(n_columns + each for each in derived)], np.int32)
        scaled = {"value": trees.value * weight, "gain": trees.gain * weight}
        parts.append(replace(trees, feature=number[trees.feature], **scaled))
        codes |= {**(member.unused_codes or {}), **member.features.codes}
        bias += member.bias * weight
    whole = replace(
        first, trees=Trees.concatenate(parts), bias=bias, best_iteration=None, best_score=None,
        features=Features(tuple(numbers), dict(sorted(codes.items()))), unused_codes=None,
    )  # fmt: skip
    return whole.between(0, whole.n_rounds)  # which sets aside the codes that no tree reads
