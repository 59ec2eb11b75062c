"""What the exporters share."""

from dataclasses import replace

import numpy as np

from tritonboost.data.columns import EMBEDDING, TEXT
from tritonboost.features.derived import Masked, Nonzero, PredictorScore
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
    _refuse_other_features(ensemble)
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


def _refuse_other_features(ensemble: Ensemble) -> None:
    """Any but numbers and categories whose labels are known."""
    columns = ensemble.columns
    for kind in TEXT, EMBEDDING:
        for column in columns.of_kind(kind):
            raise ValueError(
                f"the format cannot compute the scores of column {columns.label(column)!r}. Fit "
                f"without {kind}_features"
            )
    for each in ensemble.features.derived:
        require(
            not isinstance(each, PredictorScore),
            "the format cannot compute the arithmetic on columns that preset='best' has added",
        )
        if isinstance(each, Masked | Nonzero):
            raise ValueError(
                f"the format cannot take the zeros of column {columns.label(each.column)!r} as "
                "missing. Fit in LightGBM without zero_as_missing"
            )
    require(
        not (ensemble.features.dialect.hashes_labels and columns.kinds),
        "it came from CatBoost, which keeps only hashes of the labels in cat_features",
    )
