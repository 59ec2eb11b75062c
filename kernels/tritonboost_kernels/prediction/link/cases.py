import numpy as np

from tritonboost_kernels.cases import Call, Case, Rival, Size, cases, whole


@cases(
    Case(rows=1, link="exponent"),
    Case(rows=513),
    Case(rows=129, link="probability"),
    *(Case(rows=9, link=link, outputs=3) for link in ("probability", "log_probability", "class")),
    bytes_moved=whole("raw", "result"),
    in_torch=Rival(lambda call: call.raw.sigmoid(), lambda call: call.result),
)
def apply_link(size: Size, link: str = "sigmoid", outputs: int = 1) -> Call:
    raw = size.rng().normal(0, 5, (size.rows, outputs))
    if link == "class":
        return Call(link, raw, np.full((size.rows, 1), -1))
    n_columns = max(outputs, 2) if link.endswith("probability") else outputs
    return Call(link, raw, np.zeros((size.rows, n_columns)))
