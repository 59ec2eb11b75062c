import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import (
    find_maxima,
    make_derivatives,
    make_stream,
    make_trees,
)


@cases(
    Case(nodes=1, outputs=3, columns=1),
    Case(nodes=70, outputs=3, columns=2),
    timed=Case(nodes=256),
    axes=["nodes"],
    large=[Case(nodes=1, outputs=700), Case(nodes=3000, outputs=700)],
)
def choose_directions(size: Size, outputs: int = 100, columns: int = 4) -> Call:
    grown, _ = make_trees(size, outputs)
    return Call(grown, 0.3, make_stream(), np.ones((columns, outputs), np.float32))


@cases(
    Case(rows=1, outputs=2, columns=1),
    Case(rows=513, outputs=7, columns=5),
    bytes_moved=whole("derivatives", "sketch"),
    axes=["rows"],
    large=[Case(rows=30_001, outputs=101, columns=9)],
)
def sketch_gradients(size: Size, outputs: int = 16, columns: int = 4) -> Call:
    directions = size.rng().standard_normal((columns, outputs), np.float32)
    sketch, maxima = np.ones((columns, 2, size.rows), np.float32), np.ones((columns, 2), np.int32)
    return Call(make_derivatives(size, outputs), directions, sketch, maxima)


@cases(Case(columns=1), Case(columns=130), axes=[])
def share_maxima(size: Size, columns: int = 4) -> Call:
    maxima = find_maxima(make_derivatives(size._replace(rows=3), columns))
    return Call(maxima, np.zeros_like(maxima))
