import numpy as np

from tritonboost_kernels.cases import Arguments, Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_derivatives
from tritonboost_kernels.gradients.quantize import reference
from tritonboost_kernels.plain.arrays import count_parts

_CHECKED = Case(rows=1), Case(rows=4099)


def _keep_the_greatest(call: Arguments) -> None:
    call.maxima[:] = call.maxima.max(axis=1, keepdims=True)


@cases(
    *_CHECKED, axes=["rows"], bytes_moved=whole("gradient", "hessian"), normalise=_keep_the_greatest
)
def find_magnitudes(size: Size) -> Call:
    maxima = np.zeros((2, count_parts(size.rows)), np.int32)
    return Call(*make_derivatives(size)[0], maxima, np.zeros(1, np.int32))


@cases(*_CHECKED, axes=["rows"], bytes_moved=whole("gradient", "hessian", "rounded"))
def round_to_shorts(size: Size) -> Call:
    (call := find_magnitudes.builder(size)).run(reference.find_magnitudes)
    call.arguments[2][:, :-1] = 0
    rounded = reference.Quantized._make([*np.zeros((2, size.rows), np.int16), np.zeros(2)])
    return Call(*call.arguments[:3], 1234, rounded)
