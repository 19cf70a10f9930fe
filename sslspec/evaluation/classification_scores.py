"""Scores of predicted classes. Written out, since importing scikit-learn would take much of a prediction's time."""

import numpy as np


def classification_scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Accuracy, and the mean F1 of the classes that occur on either side. Both arguments are class indices (n,)."""
    occurrences = np.bincount(np.concatenate([true, predicted]))
    hits = np.bincount(true[true == predicted], minlength=len(occurrences))
    f1 = 2 * hits[occurrences > 0] / occurrences[occurrences > 0]
    return {"accuracy": float(hits.sum() / len(true)), "macro_f1": float(f1.mean())}
