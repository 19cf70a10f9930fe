"""Scores of predicted classes."""

import numpy as np


def classification_scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Accuracy, and the mean F1 of the classes that occur on either side. Both arguments are class indices (n,)."""
    from sklearn.metrics import f1_score  # here, so that a prediction with nothing to score does not wait for it

    macro_f1 = float(f1_score(true, predicted, average="macro"))
    return {"accuracy": float(np.mean(true == predicted)), "macro_f1": macro_f1}
