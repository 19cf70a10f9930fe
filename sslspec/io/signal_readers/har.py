"""UCI HAR (Anguita et al. 2013): nine channels of 128 samples, with an activity and a person for each window."""

from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.signals import Signals
from sslspec.io.tables import read_table

CHANNELS = tuple(f"{sensor}_{axis}" for sensor in ("body_acc", "body_gyro", "total_acc") for axis in "xyz")
ACTIVITIES = ("WALKING", "WALKING_UPSTAIRS", "WALKING_DOWNSTAIRS", "SITTING", "STANDING", "LAYING")  # y from 1
_SIGNALS = "Inertial Signals"


def har_parts(folder: Path) -> list[Path]:
    """`train/` and then `test/`, given either of them, their parent, or the folder that the download unpacks to."""
    found = [path.parent for depth in range(3) for path in folder.glob("*/" * depth + _SIGNALS)]
    return sorted((part for part in found if "__MACOSX" not in part.parts), reverse=True)


def read_har(folder: Path) -> Signals:
    parts = har_parts(folder)
    channels = [_joined(parts, f"{_SIGNALS}/{channel}_*.txt") for channel in CHANNELS]
    activity, person = (_joined(parts, f"{name}_*.txt")[:, 0] for name in ("y", "subject"))
    if len({channel.shape for channel in channels}) > 1 or not len(channels[0]) == len(activity) == len(person):
        raise InputError("its files differ in their numbers of rows or columns; unpack the download again")
    if not np.isin(activity, range(1, len(ACTIVITIES) + 1)).all():
        raise InputError(f"y_*.txt must hold activities from 1 to {len(ACTIVITIES)}")
    x = np.stack(channels, axis=1)
    return Signals.from_arrays(x, activity - 1, kind="series", classes=ACTIVITIES, group=person, source=str(folder))


def _joined(parts: list[Path], pattern: str) -> np.ndarray:
    tables = []
    for part in parts:
        if (path := next(part.glob(pattern), None)) is None:
            raise InputError(f"{part / pattern} is missing")
        tables.append(read_table(path).numbers(slice(None)))
    return np.concatenate(tables)
