"""The hot loops of gradient boosting, as functions to call, check and beat.

NumPy arrays run an op's reference, and torch tensors its Triton kernel, which gives the same bits.
`docs/kernels.md` describes the functions. Each op is a folder, which `registry.py` finds.
"""

from tritonboost_kernels.plain.exact import segmented_scan, split_to_node
from tritonboost_kernels.plain.growth import best_splits, partition
from tritonboost_kernels.plain.histograms import histogram, quantize
from tritonboost_kernels.plain.prediction import predict
from tritonboost_kernels.plain.ranking import (
    query_rmse,
    query_rmse_loss,
    query_softmax,
    query_softmax_loss,
)
from tritonboost_kernels.plain.tables import bin_features, ordered_counts

__all__ = [
    "best_splits",
    "bin_features",
    "histogram",
    "ordered_counts",
    "partition",
    "predict",
    "quantize",
    "query_rmse",
    "query_rmse_loss",
    "query_softmax",
    "query_softmax_loss",
    "segmented_scan",
    "split_to_node",
]
