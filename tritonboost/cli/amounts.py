"""Numbers as a spreadsheet shows them: with thousands separators, a currency or a unit."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_CURRENCY = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL|MXN"
_GAP = r"['\x{2019}\pZ]"
_UNIT = r"[kcm]m[²2]?|m[²2]?|[km]?g|m?l|lbs?|oz|ft|sqft|mph|km/h|kWh?|[kMGT]B|m?s|min|h"
MEASURE = rf"^(({_CURRENCY})\pZ?-?\d[\d.,]*|-?\d[\d.,]*\pZ?({_UNIT}|{_CURRENCY}))$"
# Other units need a space before them, since 4K and 12B are names.
_AMOUNT = (
    rf"^(?P<sign>[-+(\x{{2212}}]?)(?P<before>(?:{_CURRENCY})?)\pZ?(?P<inner_sign>-?)"
    rf"(?P<digits>\d{{1,3}}(?:(?:,|{_GAP})\d{{3}})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)"
    rf"(?P<after>{_UNIT}|\pZ?[%\p{{Sc}}]|\pZ?°[CF]?|\pZ\pL[\pL/²³]{{0,11}}|)(?P<close>\)?)$"
)


class Amounts(NamedTuple):
    """A column's numbers, and the unit that was written beside them."""

    values: np.ndarray  # float64, with NaN for what is missing
    unit: str = ""  # as it is written, such as "kg", "$" or "%"


def read_amounts(text: pa.ChunkedArray, is_point_certain: bool) -> Amounts | None:
    """Parse cells such as "$1,200.50", or return None unless all are amounts in one unit.

    The decimal mark must be a point. Unless `is_point_certain`, a column with commas must prove
    that they mark thousands, since 1,234 could be little more than 1.
    """
    if not pc.all(pc.match_substring_regex(text, _AMOUNT)).as_py():
        return None
    found = pc.extract_regex(text.cast(pa.string()), _AMOUNT)
    sign, before, inner_sign, digits, after, close = found.flatten()
    units = pc.unique(pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, "")))
    if len(units := units.drop_null()) > 1 or _any(pc.xor(_has(sign, r"\("), _has(close, r"\)"))):
        return None
    if _any(_has(digits, ",")) and not (is_point_certain or _any(_has(digits, ",.*[,.]"))):
        return None
    plain = pc.replace_substring_regex(digits, r"[^\d.]", "")
    if (unit := units[0].as_py()) == "%":
        plain = pc.binary_join_element_wise(plain, "e-2", "")
    values = plain.cast(pa.float64())
    is_negative = pc.or_(_has(sign, r"[^+]"), _has(inner_sign, "-"))
    return Amounts(pc.if_else(is_negative, pc.negate(values), values).to_numpy(), unit)


def _has(text: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    return pc.match_substring_regex(text, pattern)


def _any(truths: pa.ChunkedArray) -> bool:
    return bool(pc.any(truths).as_py())
