"""What the exporters share."""

from dataclasses import replace

import numpy as np

from tritonboost.model.ensemble import Ensemble
from tritonboost.model.formats.fields import require
from tritonboost.model.thresholds import with_float32_thresholds
from tritonboost.model.trees import NODE_FIELDS, Trees

LARGEST = float(np.finfo(np.float32).max)


def exportable(ensemble: Ensemble, can_sort: bool = False) -> Ensemble:
    """The model's default rounds with float32 thresholds. Raises if it cannot be exported.

    A model without rounds gets one of empty trees, since the other libraries need some. `can_sort`
    says that the format can sort a row's quantiles.
    """
    ensemble = with_float32_thresholds(ensemble.between(0, len(ensemble.default_rounds)))
    if ensemble.columns.kinds is not None or ensemble.features.derived:
        read = {
            column for each in ensemble.columns_read()[ensemble.columns.count :] for column in each
        }
        column = min(
            read or set(range(ensemble.columns.count)) - set(ensemble.columns.of_kind("number"))
        )
        raise ValueError(
            f"it computes features of its own from column {ensemble.columns.label(column)!r}, and "
            "only numeric splits can be exported"
        )
    dialect = ensemble.features.dialect
    require(not dialect.finishes_values, f"the format lacks the last step of {ensemble.objective}")
    require(not dialect.class_margin, "the format has no threshold for the probability")
    require(ensemble.link != "square", "the format has no link that squares")
    require(np.abs(ensemble.trees.value).max(initial=0) < LARGEST, "its leaves overflow float32")
    require(can_sort or not ensemble.quantile_levels, "only ONNX can keep quantiles from crossing")
    if ensemble.n_rounds:
        return ensemble
    n_outputs = len(ensemble.bias)
    empty = (np.zeros(n_outputs, dtype) for dtype in NODE_FIELDS.values())
    return replace(ensemble, trees=Trees(np.ones(n_outputs, np.int64), *empty))
