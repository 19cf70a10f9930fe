"""A model of a waterfall counts rows and bins, so it knows emitters best at the resolution that it learnt from."""

import logging
import statistics

from sslspec.activity.units import format_duration, format_frequency
from sslspec.io.recording import Recording

_SIZES = ("bin_width_hz", "row_seconds")
_TOLERATED_RATIO = 1.5
_logger = logging.getLogger(__name__)


def resolution_of(recording: Recording) -> dict[str, float]:
    """The usual size of a pixel, as far as it is known. IQ samples are left out: their rows are made to fit."""
    waterfalls = [segment for segment in recording.segments if segment.samples is None]
    sizes = {name: [size for segment in waterfalls if (size := getattr(segment, name))] for name in _SIZES}
    return {name: float(statistics.median(values)) for name, values in sizes.items() if values}


def note_other_resolution(learnt: dict[str, float], recording: Recording) -> None:
    differences = [
        f"{_written(name, size)} (the model: {_written(name, learnt[name])})"
        for name, size in resolution_of(recording).items()
        if not 1 / _TOLERATED_RATIO <= size / learnt.get(name, size) <= _TOLERATED_RATIO
    ]
    if differences:
        _logger.warning(
            "This recording has %s, so known emitters may come out as unknown or under other names. "
            "Record with the same settings, or train on this file.",
            " and ".join(differences),
        )


def _written(name: str, size: float) -> str:
    return f"{format_frequency(size, 'Hz')} a bin" if name == "bin_width_hz" else f"{format_duration(size, 's')} a row"
