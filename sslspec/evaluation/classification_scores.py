"""Scores of predicted classes."""

import numpy as np


def classification_scores(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Accuracy, and the mean F1 of the classes that occur on either side. Both arguments are class indices (n,)."""
    # Importing scikit-learn's would add a second to every run.
    _, (own, given) = np.unique([true, predicted], return_inverse=True)
    both = np.bincount(np.concatenate([own, given]))
    macro_f1 = float(np.mean(2 * np.bincount(own[own == given], minlength=len(both)) / both))
    return {"accuracy": float(np.mean(true == predicted)), "macro_f1": macro_f1}
