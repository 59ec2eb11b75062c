"""Each class's score minus the best other class's, so that one split can separate it."""

import numpy as np


def count_class_margins(n_classes: int) -> int:
    """How many columns `class_margins` returns: one for two classes, else one for each."""
    return 1 if n_classes == 2 else n_classes


def class_margins(scores: np.ndarray) -> np.ndarray:
    """From (rows, classes), each score minus the best other. Of two classes, only the second's."""
    second, best = np.sort(scores, axis=1)[:, -2:, None].transpose(1, 0, 2)
    return (scores - np.where(scores == best, second, best))[
        :, -count_class_margins(scores.shape[1]) :
    ]
