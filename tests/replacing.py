"""How a test gets between a fit and its ops, or sends a small fit down a large one's path."""

from contextlib import contextmanager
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


@contextmanager
def growing_as_on_gpu():
    """Inside, the CPU packs histograms, and even small fits split ahead and fuse their rounding."""
    with (
        mock.patch.multiple(
            NumPyBackend, packs_histograms=True, splits_ahead=True, fuses_rounding=True
        ),
        mock.patch("tritonboost.training.single._LEAST_FUSED_ROWS", 1),
        mock.patch("tritonboost.grower.plan._LEAST_AHEAD", 2),
    ):
        yield


def summing_as_for_large_tables():
    """A context in which `HISTOGRAM_OPS` launch the configs of large tables, whatever the size."""
    return mock.patch("tritonboost_kernels.growth.histogram.kernel._SMALL_TABLE", 0)
