"""Tokens for the scripts in which a run of letters is not a word.

Chinese, Japanese and Thai put no spaces between words, so every few neighbouring characters count
as one. Hindi and its kin write vowels as combining marks, at which a run of letters breaks off.
"""

import re
import unicodedata
from functools import cache

# Like all here, these are part of the model file's meaning: never change them.
_SYLLABLES = (
    "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Chinese
    "\uac00-\ud7a3"  # Korean, which joins particles to its words
)
_LETTERS = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Burmese and Khmer
    "\u3041-\u30fa\u30fc-\u30ff"  # Japanese kana
)
_SYLLABLE = re.compile(f"[{_SYLLABLES}]")
_UNSPACED = re.compile(f"([{_SYLLABLES}{_LETTERS}]+)")
_LONGEST = 4  # letters, of which a syllable counts as two


def find_pieces(text: str) -> set[str]:
    """The tokens of a text's unspaced runs, and of its words with combining marks.

    Each stands between asterisks, as no word does, so a model without such tokens matches none.
    """
    if text.isascii():
        return set()
    parts = _UNSPACED.split(unicodedata.normalize("NFKC", text).lower())
    words = _word_pattern().findall(" ".join(parts[::2]))
    # Among unspaced text, a name such as "iPhone" needs a token too.
    pieces = {each for each in words if len(parts) > 1 or not each.replace("_", "a").isalnum()}
    for run in parts[1::2]:
        sizes = [2 if _SYLLABLE.match(each) else 1 for each in run]
        for first in range(len(run)):
            size = 0
            for last in range(first, len(run)):
                if (size := size + sizes[last]) > _LONGEST:
                    break
                pieces.add(run[first : last + 1])
    return {f"*{each}*" for each in pieces}


@cache
def _word_pattern() -> re.Pattern[str]:
    """Letters and digits with their combining marks, for which `re` has no class."""
    marks = (
        each for each in map(chr, range(0x300, 0x2000)) if unicodedata.category(each)[0] == "M"
    )
    return re.compile(rf"\w[\w{''.join(marks)}]*")
