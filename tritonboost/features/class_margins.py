"""Scores of classes in a form that one split can use."""

import numpy as np


def count_class_margins(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def class_margins(scores: np.ndarray) -> np.ndarray:
    """How far each class is ahead of the best other. Of two classes, only the second's."""
    second, best = np.sort(scores, axis=1)[:, -2:, None].transpose(1, 0, 2)
    return (scores - np.where(scores == best, second, best))[
        :, -count_class_margins(scores.shape[1]) :
    ]
