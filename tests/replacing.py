"""The one way for a test to get between a fit and its ops."""

from unittest import mock

from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost_kernels.registry import OpTable

references = OpTable("reference")
HISTOGRAM_OPS = ["build_histograms", "build_packed_histograms"]


def replacing_ops(**replacements):
    """A context in which the CPU calls these functions, and the references for all other ops.

    Inside another such context, that one's replacements still hold.
    """
    table = OpTable("reference", NumPyBackend.ops.replacements | replacements)
    return mock.patch.object(NumPyBackend, "ops", table)


def summing_as_for_large_tables():
    """A context in which `HISTOGRAM_OPS` launch the configs of large tables, whatever the size."""
    return mock.patch("tritonboost_kernels.growth.histogram.kernel._SMALL_TABLE", 0)
