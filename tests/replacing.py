"""The one way for a test to get between a fit and its ops."""

from unittest import mock

from tritonboost.backends.numpy_backend import NumPyBackend
from tritonboost_kernels.registry import OpTable

references = OpTable("reference")


def replacing_ops(**replacements):
    """A context in which the CPU calls these functions, and the references for all other ops.

    Inside another such context, that one's replacements still hold.
    """
    table = OpTable("reference", NumPyBackend.ops.replacements | replacements)
    return mock.patch.object(NumPyBackend, "ops", table)
