"""The functions of CatBoost's `utils` that take a fitted classifier, or ask about the machine."""

from typing import Any

import numpy as np

from tritonboost.compat.catboost.pool import Pool


def get_confusion_matrix(model: Any, data: Pool, thread_count: int = -1) -> np.ndarray:
    """float64 (classes, classes): the number of rows by true class and then by predicted class."""
    from sklearn.metrics import confusion_matrix  # slow to import

    predicted = model.predict(data, "Class", thread_count=thread_count).ravel()
    return confusion_matrix(data.label, predicted, labels=model.classes_).astype(float)


def get_roc_curve(model: Any, data: Pool, thread_count: int = -1) -> tuple[np.ndarray, ...]:
    """The rates of false and of true positives, and the probabilities that they are cut at."""
    from sklearn.metrics import roc_curve

    scores = model.predict(data, "Probability", thread_count=thread_count)[:, 1]
    false, true, thresholds = roc_curve(data.label == model.classes_[1], scores)
    return false, true, thresholds.clip(max=1)


def get_gpu_device_count() -> int:
    """The number of GPUs that torch finds."""
    import torch

    return torch.cuda.device_count()
