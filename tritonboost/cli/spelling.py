"""Which spellings of a column's name, or of a label, mean the same."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

TRUTHS = {"false": "0", "true": "1"}
# A leading zero makes a code, such as 007, which is not the number 7.
_NUMERAL = re.compile(r"[+-]?(0|[1-9][0-9]{0,38})(\.[0-9]*([eE][+-]?[0-9]{1,2})?)?")


def tidy(text: str) -> str:
    """Without what an editor or a system adds unseen."""
    # After ", " a quote is part of the field to a CSV reader, though not to the writer.
    if '"' in text and (quoted := re.fullmatch(r' +"(.*)" *', text)):
        text = quoted[1]
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n").strip()


def plain_label(label: str, decimal: str = ".") -> str:
    """As the estimators spell numbers, so that 7.0 is 7, and true is 1."""
    numeral = label.replace(decimal, ".")
    if not _NUMERAL.fullmatch(numeral):
        return TRUTHS.get(label.lower(), label)
    value = Decimal(numeral)
    return str(int(value)) if value == int(value) else numeral


def plain_name(name: str) -> str:
    return " ".join(tidy(name).casefold().replace("_", " ").split())


def find_names(wanted: Iterable[str], header: Sequence[str]) -> list[int]:
    """Places in `header`. Case, spaces and underscores count only where they tell names apart."""
    if not (wanted := list(wanted)):
        return []
    exact, alike = defaultdict(list), defaultdict(list)
    taken = {tidy(name) for name in wanted}
    for place, name in enumerate(header):
        exact[tidied := tidy(name)].append(place)
        if tidied not in taken:
            alike[plain_name(name)].append(place)
    found = {name: exact[tidy(name)] or alike[plain_name(name)] for name in wanted}
    if missing := [name for name, places in found.items() if not places]:
        raise ValueError(describe_missing(missing, header))
    if repeated := [name for name, places in found.items() if len(places) > 1]:
        raise ValueError(f"several columns are named {repeated[0]!r}. Rename them.")
    return [found[name][0] for name in wanted]


def describe_missing(missing: Sequence[str], header: Sequence[str]) -> str:
    nearest_first = sorted(
        filter(None, header),
        key=lambda name: -difflib.SequenceMatcher(None, missing[0], name).ratio(),
    )
    return f"there is no column {list_some(missing)}. The header has {list_some(nearest_first)}."


def quote(text: str) -> str:
    """For a message, which must stay short whatever a file holds."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def list_some(names: Sequence[str], most: int = 6) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quote, names[:most])) + rest
