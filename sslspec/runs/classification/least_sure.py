"""The predictions that most need a person's eye, each with its picture."""

from typing import Any

import numpy as np

from sslspec.io.array_conversion import UNKNOWN
from sslspec.io.atomic import plain
from sslspec.io.signals import Signals
from sslspec.report.page_signals import excerpt_of, pack_signal
from sslspec.runs.classification.predictions import Predictions

_MOST_FILES, _MOST_ROWS = 200, 36
_POINTS = 1024


def least_sure(predictions: Predictions, signals: Signals, classes: list[str]) -> list[dict[str, Any]]:
    """What is unfamiliar comes first, and then the rest by rising confidence."""
    label, confidence, unfamiliar = predictions.lines
    whole = signals.of_recordings
    shown = []
    for line in np.lexsort((confidence, ~unfamiliar))[: _MOST_FILES if whole else _MOST_ROWS]:
        source, position = predictions.source[line], predictions.position[line]
        rows = np.flatnonzero((signals.source == source) & (signals.main if whole else signals.index == position))
        shown.append(
            {
                "source": signals.sources[source].name,
                "index": None if whole else position,
                "label": "" if label[line] == UNKNOWN else classes[label[line]],
                "confidence": round(float(confidence[line]), 3),
                "unfamiliar": unfamiliar[line],
                "signal": pack_signal(excerpt_of(signals, rows), _POINTS) if len(rows) else None,
            }
        )
    return plain(shown)
