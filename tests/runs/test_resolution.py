import dataclasses

import numpy as np
import pytest

from sslspec.io.recording import Recording
from sslspec.runs.clustering.resolution import note_other_resolution, resolution_of


def waterfall(**sizes):
    recording = Recording.from_array(np.zeros((2, 2)))
    return dataclasses.replace(recording, segments=(dataclasses.replace(recording.segments[0], **sizes),))


@pytest.mark.parametrize(
    ("sizes", "notes"),
    [
        ({"bin_width_hz": 5200.0, "row_seconds": 11.0}, []),
        ({}, []),
        ({"bin_width_hz": 781.0, "row_seconds": 10.0}, ["780 Hz a bin (the model: 5 kHz a bin)"]),
        ({"row_seconds": 60.0}, ["60 s a row"]),
    ],
)
def test_another_resolution_is_named(caplog, sizes, notes):
    note_other_resolution(resolution_of(waterfall(bin_width_hz=5000.0, row_seconds=10.0)), waterfall(**sizes))
    assert all(note in message for note, message in zip(notes, caplog.messages, strict=True))
