"""Dates and times as people write them, in Arrow's types. Without an offset they are in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip
_NUMBER_OF = {name[:n]: place + 1 for place, name in enumerate(_MONTHS) for n in (3, 4, 9)}
_NAME = rf"(?P<month>{'|'.join(_NUMBER_OF)})\.?"
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>\d\d?)"
_YEAR, _FULL_YEAR = r"(?P<year>\d{4}|\d\d)", r"(?P<year>\d{4})"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?P<zone>[-+]\d\d(?::?\d\d)?)?"
)
_DAYS = (
    rf"{_FULL_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    rf"(?P<first>\d\d?)[-/](?P<next>\d\d?)[-/]{_YEAR}",  # either may be the day
    rf"{_DAY}\.{_MONTH}\.{_FULL_YEAR}",
    rf"(?P<day>\d\d)\.(?P<month>\d\d)\.{_YEAR}",
    rf"{_DAY}\.?[- ]?{_NAME}[- ]?{_YEAR}",
    rf"{_NAME} {_DAY},? {_YEAR}",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FORMS = (
    *(rf"{_WEEKDAY}{day}(?:(?:t|,? +){_CLOCK})?" for day in _DAYS),
    r"(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])",
    rf"{_NAME}[- ]{_FULL_YEAR}",
    _CLOCK,
)
_COMPILED = [re.compile(form, re.IGNORECASE) for form in _FORMS]
DATE = "(?i)^(?:" + re.sub(r"\?P<\w+>", "?:", "|".join(_FORMS)) + ")$"
_FIRST_SHORT_YEAR = 1969  # as in POSIX
_MOST_SHORT_YEARS = 90  # years that lie further apart may be neighbours across 68 and 69


class DateError(ValueError):
    """A cell cannot be read as a date or time. The message says why."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


def read_dates(text: pa.ChunkedArray, order: str | None) -> pa.ChunkedArray:
    """Parse text into timestamps or times of day.

    `order` is "dmy" or "mdy"; without it, the column must show which, as 31/01/2024 does.
    """
    for unit, zone in [("us", None), ("us", "UTC"), ("ns", None), ("ns", "UTC")]:
        with suppress(pa.ArrowInvalid):  # ISO 8601 needs no look at each cell from Python
            return text.cast(pa.timestamp(unit, zone))
    distinct = pc.unique(text).drop_null()
    parts = {cell: _split(cell) for cell in distinct.to_pylist()}
    order = order or _find_order(parts)
    instants = [_join(cell, each, order) for cell, each in parts.items()]
    _refuse_doubtful_centuries(parts)
    places = pc.index_in(text, distinct)
    if not (clocks := [cell for cell, each in parts.items() if "year" not in each]):
        return pa.array(instants, pa.timestamp("us", "UTC")).take(places)
    if len(clocks) < len(parts):
        raise DateError(clocks[0], "has no date, though others have. Correct it")
    return pa.array([each.time() for each in instants], pa.time64("us")).take(places)


def _split(cell: str) -> dict[str, str]:
    for form in _COMPILED:
        if match := form.fullmatch(cell):
            return {name: part.lower() for name, part in match.groupdict().items() if part}
    raise DateError(cell, "is not a date or time, as the others are. Correct it")


def _find_order(parts: dict[str, dict[str, str]]) -> str:
    pairs = {cell: (int(x["first"]), int(x["next"])) for cell, x in parts.items() if "first" in x}
    for first, following in pairs.values():
        if max(first, following) > 12:
            return "dmy" if first > 12 else "mdy"
    for cell, (first, following) in pairs.items():
        if first != following:
            raise DateError(
                cell, "may start with the day or the month. Give --date-order dmy or mdy"
            )
    return "dmy"


def _with_century(year: str) -> int:
    return _FIRST_SHORT_YEAR + (int(year) - _FIRST_SHORT_YEAR) % 100


def _refuse_doubtful_centuries(parts: dict[str, dict[str, str]]) -> None:
    """Refuse two-digit years that may straddle the pivot, where 68 comes 99 years after 69."""
    short = {cell: own["year"] for cell, own in parts.items() if len(own.get("year", "")) == 2}
    cells = {_with_century(year): cell for cell, year in short.items()}
    if cells and (last := max(cells)) - min(cells) > _MOST_SHORT_YEARS:
        problem = f"may be in {last - 100} or {last}. Write the years with four digits"
        raise DateError(cells[last], problem)


def _join(cell: str, parts: dict[str, str], order: str) -> datetime:
    """Build a UTC datetime. A bare time falls on 1970-01-01, and a bare month on its first day."""
    day, month, year = parts.get("day", "1"), parts.get("month", "1"), parts.get("year", "1970")
    if "first" in parts:
        day, month = (parts["first"], parts["next"])[:: 1 if order == "dmy" else -1]
    year = str(_with_century(year)) if len(year) == 2 else year
    hour = int(parts.get("hour", 0))
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    clock = f"{hour:02}:{parts.get('minute', '00')}:{parts.get('second', '00')}"
    try:
        return datetime.fromisoformat(
            f"{year}-{_NUMBER_OF.get(month, month):0>2}-{day:0>2}T{clock}{parts.get('zone', 'Z')}"
        ).astimezone(UTC)
    except (ValueError, OverflowError):
        read_as = f" in the order {order}" if "first" in parts else ""
        raise DateError(cell, f"is no valid date or time{read_as}. Correct it") from None
