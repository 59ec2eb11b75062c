"""Which spellings of a column's name, or of a label, mean the same."""

import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from tritonboost.data.numerals import TRUTHS

# The numerals that stay numbers even among labels. Others, such as 007 and 1E5, are codes there.
_UNCODED = re.compile(r"[+-]?(0|[1-9][0-9]{0,38})(\.[0-9]*([eE][+-]?[0-9]{1,2})?)?")


def tidy(text: str) -> str:
    """Remove invisible differences: outer spaces, Unicode forms and kinds of line ending."""
    # After ", " a quote is part of the field to a CSV reader, though not to the writer.
    if '"' in text and (quoted := re.fullmatch(r' +"(.*)" *', text)):
        text = quoted[1]
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\r\n", "\n").strip()


def plain_label(label: str, decimal: str = ".") -> str:
    """One spelling for each number and truth value, so that 7.0 is 7, and true is 1."""
    numeral = label.replace(decimal, ".")
    if not _UNCODED.fullmatch(numeral):
        return str(TRUTHS.get(label.lower(), label))
    value = Decimal(numeral)
    return str(int(value)) if value == int(value) else numeral


def is_numeral(text: str) -> bool:
    """Whether the text looks like a number, with either decimal mark."""
    return re.fullmatch(r"[-+.,]*[0-9][-+.,0-9eE]*", text) is not None


def fold_label(label: str) -> str:
    """Remove what typists vary: case, the width of letters and spaces, and a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")


def usual_spellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each label that is typed in several ways to its commonest spelling.

    Empty if case tells labels apart, as among a and A, or AaBb and AABB.
    """
    groups = defaultdict(list)
    for label, _ in Counter(dict(sorted(counts.items()))).most_common():
        groups[fold_label(label)].append(label)
    twins = [group for group in groups.values() if len(group) > 1]
    if not all(any(map(_is_word, group)) and all(map(_is_plainly_cased, group)) for group in twins):
        return {}
    return {label: group[0] for group in twins for label in group}


def _is_word(label: str) -> bool:
    return re.search(r"[^\W\d_]{3}", label) is not None or fold_label(label) in ("no", "ok")


def _is_plainly_cased(label: str) -> bool:
    return all(
        word in (word.lower(), word.upper(), word.title()) for word in re.findall(r"\w+", label)
    )


def plain_name(name: str) -> str:
    """A column's name without differences of case, spacing and underscores."""
    return " ".join(tidy(name).casefold().replace("_", " ").split())


def find_names(wanted: Iterable[str], header: Sequence[str]) -> list[int]:
    """The positions of the `wanted` names in `header`.

    Case, spaces and underscores count only where they tell names apart.
    """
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
    """A message that names the missing columns and the most similar ones in the header."""
    nearest_first = sorted(
        filter(None, header),
        key=lambda name: -difflib.SequenceMatcher(None, missing[0], name).ratio(),
    )
    return f"there is no column {list_some(missing)}. The header has {list_some(nearest_first)}."


def quote(text: str) -> str:
    """Quote text for a message, cut to 60 characters."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def list_some(names: Sequence[str], most: int = 6) -> str:
    """Quote the first few names for a message, and count the rest."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quote, names[:most])) + rest
