"""Arrow's `string_view`, which few functions of Arrow, pandas or Narwhals take."""

from typing import Any

from narwhals.dependencies import (
    is_pandas_dataframe,
    is_pandas_series,
    is_pyarrow_chunked_array,
    is_pyarrow_table,
)


def without_views(data: Any) -> Any:
    """A series or a frame with ordinary strings for its views. Anything else as it is."""
    if is_pyarrow_chunked_array(data):
        return data.cast(_plain_type(data.type)) if _is_view(data.type) else data
    if is_pyarrow_table(data) and any(map(_is_view, data.schema.types)):
        return data.from_arrays(list(map(without_views, data.columns)), data.column_names)
    if is_pandas_series(data) and _wraps_view(data.dtype):
        import pandas as pd

        strings = without_views(data.array.__arrow_array__())
        return pd.Series(pd.arrays.ArrowExtensionArray(strings), data.index, name=data.name)
    if is_pandas_dataframe(data) and any(map(_wraps_view, data.dtypes.tolist())):
        import pandas as pd

        return pd.concat([without_views(each) for _, each in data.items()], axis=1)
    return data


def _is_view(kind: Any) -> bool:
    return str(kind).startswith(("string_view", "dictionary<values=string_view"))


def _wraps_view(dtype: Any) -> bool:
    return hasattr(dtype, "pyarrow_dtype") and _is_view(dtype.pyarrow_dtype)


def _plain_type(kind: Any) -> Any:
    import pyarrow as pa

    plain = pa.large_string()
    return pa.dictionary(kind.index_type, plain) if pa.types.is_dictionary(kind) else plain
