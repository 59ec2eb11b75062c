"""Fit the small models of text and vectors. Each scores a training row from earlier rows alone."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from tritonboost.backends.base import Backend
from tritonboost.data.sets import RowSet
from tritonboost.features.derived import Predictor
from tritonboost.features.embeddings import MOST_VECTORS, Discriminant, Neighbours
from tritonboost.features.permutation import cut_stretches
from tritonboost.features.targets import classify_targets
from tritonboost.features.text import TokenCounts, find_tokens
from tritonboost_kernels.categorical.records import Permutation

Scored = tuple[Predictor, np.ndarray]  # with float32 (times, its outputs) for the training rows


def fit_text(
    data: RowSet, column: int, words: Sequence[str], permutation: Permutation, seed: int
) -> Iterator[Scored]:
    """Fit Naive Bayes and BM25 to a text column. Yields a model and scores for each target."""
    found = find_tokens(data.table.labels.coded[column].take(permutation.rows), words)
    targets, n_classes = classify_targets(data.metadata, seed)
    for classes in targets[:, permutation.rows]:
        counts = np.zeros((n_classes, len(words)), np.int64)
        fitted, scores = TokenCounts((column,), tuple(words), counts.sum(axis=1), counts), []
        for times in cut_stretches(permutation, len(classes)):
            scores.append(fitted.score(found[times]))
            fitted = fitted.with_texts(found[times], classes[times])
        scores[0][:] = np.nan  # nothing was known yet
        yield fitted, np.concatenate(scores)


def fit_embedding(
    data: RowSet, column: int, permutation: Permutation, seed: int, backend: Backend
) -> Iterator[Scored]:
    """Yield a discriminant and a vote of neighbours for each target, with training's scores."""
    rows, learned = permutation.rows, cut_stretches(permutation, MOST_VECTORS)
    later = [*learned[1:], slice(learned[-1].stop, len(rows))]
    targets, n_classes = classify_targets(data.metadata, seed)
    fits: list[Callable[..., Predictor]] = [Discriminant.fit, Neighbours.fit]
    for classes, fit in product(targets[:, rows], fits):
        scores = []
        for times in later:
            known = slice(min(times.start, MOST_VECTORS))
            fitted = fit(
                column, data.table.labels.vectors[column][rows[known]], classes[known], n_classes
            )
            if times.start < times.stop:
                scores.append(fitted.apply(data.table.labels.take(rows[times]), backend))
        unknown = np.full((learned[0].stop, fitted.width), np.nan, np.float32)
        yield fitted, np.concatenate([unknown, *scores])
