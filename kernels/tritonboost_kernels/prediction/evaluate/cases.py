import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole
from tritonboost_kernels.common.samples import make_features
from tritonboost_kernels.prediction.evaluate.forest import Forest
from tritonboost_kernels.prediction.samples import make_forest

_TIMED = Case(nodes=64)
_CHECKED = (
    Case(rows=1, features=1, trees=2),
    Case(rows=513, features=5, nodes=6, trees=2, missing=True),
)
_OF_IMPORTED_MODELS = Case(rows=40, features=2, nodes=6, trees=2, missing=True, sets=True)


def _make_inputs(
    size: Size, trees: int, missing: bool = False, **options: bool
) -> tuple[np.ndarray, Forest]:
    return make_features(size, missing), make_forest(size, trees, **options)


@cases(
    *_CHECKED,
    _OF_IMPORTED_MODELS,
    timed=_TIMED,
    large=[  # on both sides of the limits of the walk in shared memory
        Case(rows=5000, features=64, nodes=256, trees=9, outputs=3, missing=True),
        Case(rows=5000, features=30, nodes=257, trees=6, outputs=2, missing=True, long=True),
        Case(rows=600, features=65, nodes=8, trees=2),
        Case(rows=600, features=3, nodes=1, trees=2),
    ],
    bytes_moved=whole("features", "raw"),
    kernel_options=[{"shared": False}],
    ptx_options=[{"shared": True}],
)
def sum_leaves(size: Size, trees: int = 20, outputs: int = 1, **options: bool) -> Call:
    bias, raw = size.rng().normal(size=outputs), np.ones((size.rows, outputs))
    return Call(*_make_inputs(size, trees, **options), range(trees), bias, raw)


@cases(*_CHECKED, _OF_IMPORTED_MODELS, timed=_TIMED, bytes_moved=whole("features", "leaves"))
def find_leaves(size: Size, trees: int = 20, **options: bool) -> Call:
    leaves = np.full((size.rows, trees), -1, np.int32)
    return Call(*_make_inputs(size, trees, **options), range(trees), leaves)


@cases(
    *_CHECKED,
    Case(rows=40, features=2, nodes=4, trees=4, outputs=2, first_row=3),
    timed=_TIMED,
    bytes_moved=whole("features", "margins", "margins"),
)
def add_to_margins(
    size: Size, trees: int = 20, outputs: int = 1, first_row: int = 0, **options: bool
) -> Call:
    margins = size.rng().standard_normal((outputs, first_row + size.rows), np.float32)
    return Call(*_make_inputs(size, trees, **options), first_row, margins)
