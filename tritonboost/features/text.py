"""Tokens, the dictionary, and what the tokens of each class say about a new text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from tritonboost.backends.base import Backend
from tritonboost.data.categories import Coded, Label
from tritonboost.data.matrix import Flag
from tritonboost.data.table import Table
from tritonboost.features.class_margins import class_margins, count_class_margins
from tritonboost.features.derived import Predictor
from tritonboost.features.pieces import find_pieces
from tritonboost_kernels.common.elementary.reference import log64

_TOKEN = re.compile(r"\w+|[^\w\s]")  # part of the model file's meaning: never change it
_MOST_TOKENS = 50_000
_N_FLAGGED_WORDS, _N_FLAGGED_PAIRS = 2000, 500
_LEAST_FLAGGED_TEXTS = 5


def tokenise(text: Label) -> set[str]:
    """The words and single signs in lower case, and each pair of neighbours joined by a space.

    Scripts whose words these would miss add their pieces.
    """
    words = _TOKEN.findall((text or "").lower())
    return {*words, *map(" ".join, pairwise(words)), *find_pieces(text or "")}


def find_tokens(texts: Coded, tokens: Sequence[str]) -> csr_array:
    """A sparse (rows, tokens) matrix with 1 where a row's text holds a token."""
    codes, distinct, _ = texts.compact()
    place = {token: index for index, token in enumerate(tokens)}
    found = [sorted(place[each] for each in tokenise(text) if each in place) for text in distinct]
    columns = np.array([each for own in found for each in own], np.int64)
    starts = np.cumsum([0, *map(len, found)])
    return csr_array((np.ones(len(columns)), columns, starts), (len(found), len(tokens)))[codes]


def flag_tokens(texts: Coded, tokens: Sequence[str]) -> list[Flag]:
    """For each token, the rows whose text holds it."""
    found = find_tokens(texts, tokens).tocsc()
    return list(map(Flag, np.split(found.indices, found.indptr[1:-1])))


def choose_tokens(texts: Coded) -> tuple[list[str], list[str]]:
    """The dictionary of words, and the commonest words and pairs, which get their own columns."""
    codes, distinct, _ = texts.compact()
    counts: Counter[str] = Counter()
    for text, n_rows in zip(distinct, np.bincount(codes).tolist(), strict=True):
        counts.update(tokenise(text) if n_rows == 1 else dict.fromkeys(tokenise(text), n_rows))
    ranked = sorted(counts, key=lambda token: (-counts[token], token))
    words = [token for token in ranked if " " not in token][:_MOST_TOKENS]
    pairs = [token for token in ranked if " " in token]
    flagged = words[:_N_FLAGGED_WORDS] + pairs[:_N_FLAGGED_PAIRS]
    return words, [token for token in flagged if counts[token] >= _LEAST_FLAGGED_TEXTS]


@dataclass(frozen=True, eq=False)
class TokenCounts(Predictor):
    """Token counts by class, which score a text by Naive Bayes and by BM25.

    For BM25 each class is one long document.
    """

    tokens: tuple[str, ...]
    texts: np.ndarray  # int64 (classes,)
    counts: np.ndarray  # int64 (classes, tokens): the texts that hold each

    @property
    def width(self) -> int:
        return count_class_margins(len(self.texts)) + len(self.texts)

    def apply(self, table: Table, backend: Backend) -> np.ndarray:
        return self.score(find_tokens(table.coded[self.columns[0]], self.tokens))

    def with_texts(self, found: csr_array, classes: np.ndarray) -> "TokenCounts":
        """A copy that also counts more texts: `found` from `find_tokens`, and (rows,) classes."""
        counts, (rows, tokens) = self.counts.copy(), found.nonzero()
        np.add.at(counts, (classes[rows], tokens), 1)
        texts = self.texts + np.bincount(classes, minlength=len(self.texts))
        return TokenCounts(self.columns, self.tokens, texts, counts)

    def score(self, found: csr_array) -> np.ndarray:
        """Score the result of `find_tokens`: float32 (rows, width), Naive Bayes before BM25."""
        counts, n_classes = self.counts.T, len(self.texts)
        lengths, n_holding = counts.sum(axis=0), (counts > 0).sum(axis=1, keepdims=True)
        # A token that no text so far holds counts for nothing, like one outside the dictionary.
        shares = (counts + 0.5) / (lengths + 0.5 * (np.count_nonzero(n_holding) + 1))
        bayes = found @ np.where(n_holding > 0, log64(shares), 0) + log64(self.texts + 0.5)
        rarity = log64(1 + (n_classes - n_holding + 0.5) / (n_holding + 0.5))
        norm = 0.25 + 0.75 * n_classes * lengths / (lengths.sum() + 1)
        matches = found @ (rarity * 2.5 * counts / (counts + 1.5 * norm))
        return np.hstack([class_margins(bayes), matches]).astype(np.float32)
