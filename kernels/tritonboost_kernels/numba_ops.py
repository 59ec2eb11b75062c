"""The ops of prediction in Numba. The CPU backend takes them in place of the references."""

from tritonboost_kernels.categorical.look_up.reference import look_up_statistics
from tritonboost_kernels.prediction.evaluate.compiled import find_leaves, sum_leaves
from tritonboost_kernels.prediction.link.compiled import apply_link
from tritonboost_kernels.prediction.shap.compiled import add_shap_values
