import numpy as np

from tritonboost_kernels.cases import Call, Case, Size, cases, whole


@cases(
    Case(rows=1, n_codes=1),
    Case(rows=255, n_codes=9, skew=0.9, extreme=True),  # tallies that use all their bits
    Case(rows=2100, n_codes=2**16, skew=0.99),  # narrow keys, and a code that crosses a tile's edge
    large=[
        Case(rows=2**20 - 1, n_codes=2048, skew=0.999, extreme=True),
        Case(rows=2**23, n_codes=2**20, skew=0.1),
    ],
    axes=["rows", "skew"],
    bytes_moved=whole("categories", "targets", "sums", "counts"),
)
def count_earlier_rows(size: Size, n_codes: int = 1000, extreme: bool = False) -> Call:
    rng, codes = size.rng(), range(-5, n_codes - 5)
    categories = codes.start + rng.integers(0, n_codes, size.rows)
    categories[rng.random(size.rows) < size.skew] = codes[-1 if extreme else n_codes // 2]
    targets = rng.uniform(-1, -0.999 if extreme else 1, size.rows).clip(2**-24 - 1, 1 - 2**-24)
    results = np.ones(size.rows), np.ones(size.rows, np.int32)
    bits = 62 - size.rows.bit_length()
    return Call(categories, codes, targets.astype(np.float32), bits, *results)
